// A list as rows of cells, in any format, and which of its columns holds what.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "feedline/sources/image_list.h"
#include "sources/list/line_reader.h"

namespace feedline {

/// A list to be parsed. The parser reaches the file system only through `exists`.
struct ListInput {
  const ByteSource& bytes;
  const ImageListOptions& options;
  /// Whether there is a file at a path, which starts from the root.
  std::function<bool(const std::string&)> exists;
  /// No row is a sample: the list is read only for its classes.
  bool classes_only = false;

  /// A cell as a path: with slashes, and the suffix. The result lies in `storage`.
  std::string_view to_path(std::string_view cell, std::string& storage) const;
  bool names_file(std::string_view cell) const;
  /// Whether a cell has an image's extension, or else names a file.
  bool names_image(std::string_view cell) const;
};

bool has_image_extension(std::string_view cell);

/// What a list's first rows show of one column.
struct ColumnSurvey {
  std::string name;      ///< Empty without a header.
  bool is_used = false;  ///< It has a heading, or plain values.
  bool names_images = false;
};

struct ChosenColumns {
  std::size_t path = 0;
  std::vector<std::size_t> labels;
  std::optional<std::size_t> caption;
  std::vector<std::size_t> filtered;  ///< One for each filter of `where`.
  std::string label_heading;          ///< In lower case, without spaces and the like.
  bool is_label_guessed = false;      ///< Neither the options nor its name say that it has labels.
};

/// Throws ConfigError rather than guess among several columns.
ChosenColumns choose_columns(std::span<const ColumnSurvey> columns, bool has_header,
                             const ImageListOptions& options);

/// Whether a header's cell is the name that the options give the paths, or a usual one.
bool is_path_heading(std::string_view cell, const ImageListOptions& options);
/// Whether it is a usual name for a column of labels or identifiers.
bool is_usual_heading(std::string_view cell);

/// Its constructor works out the list's layout from the first rows. Faults are ConfigErrors.
class ListReader {
 public:
  /// How many rows decide the layout.
  static constexpr std::size_t kHeadRows = 64;

  virtual ~ListReader() = default;

  /// Moves to the next row, and returns false if there is none.
  virtual bool next() = 0;
  /// Blank if the row has no such cell. It lasts until the reader moves on.
  virtual std::string_view cell(std::size_t column) const = 0;
  virtual std::int64_t line() const = 0;

  ChosenColumns columns;
  bool has_decimal_commas = false;
};

/// `input` must outlive the readers. read_rows() picks whichever suits the content.
std::unique_ptr<ListReader> read_table(const ListInput& input);
std::unique_ptr<ListReader> read_json_lines(const ListInput& input);
std::unique_ptr<ListReader> read_rows(const ListInput& input);

[[noreturn]] void refuse_list_without_images(std::string_view first_row);

}  // namespace feedline
