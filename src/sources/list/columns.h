#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feedline/sources/image_list.h"

namespace feedline {

/// What a list's first rows show of one column.
struct ColumnSurvey {
  std::string name;      ///< Empty without a header.
  bool is_used = false;  ///< It has a heading, or plain values.
  bool names_images = false;
};

struct ChosenColumns {
  std::size_t path = 0;
  std::vector<std::size_t> labels;
  std::vector<std::size_t> filtered;  ///< One for each filter of `where`.
};

/// Follows the options, and else the content and the usual names. Throws ConfigError rather than
/// guess among several columns.
ChosenColumns choose_columns(std::span<const ColumnSurvey> columns, bool has_header,
                             const ImageListOptions& options);

/// Whether a header's cell is the name that the options give the paths, or a usual one.
bool is_path_heading(std::string_view cell, const ImageListOptions& options);

}  // namespace feedline
