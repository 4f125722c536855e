#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feedline/sources/image_list.h"

namespace feedline {

/// Picks the rows that `where` asks for. Text must be equal, and 3 is also 3.0.
class RowFilter {
 public:
  /// Throws ConfigError for a filter without values.
  explicit RowFilter(std::span<const ListFilter> filters);

  /// `cells` has a row's cell for each filter.
  bool keeps(std::span<const std::string_view> cells);

  /// Throws ConfigError for a value that no row had, which is most likely misspelt.
  void finish() const;

 private:
  struct Wanted {
    std::string text;
    std::optional<std::int64_t> integer;
    bool was_found = false;
  };
  struct Condition {
    bool accepts(std::string_view cell);

    std::vector<Wanted> values;
    std::vector<std::string> examples;  // The column's first few different cells.
  };

  std::vector<Condition> conditions_;
};

}  // namespace feedline
