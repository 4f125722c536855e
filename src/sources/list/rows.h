// A list as rows of cells, in any format, and which of its columns holds what.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "feedline/sources/image_list.h"
#include "sources/list/line_reader.h"
#include "sources/medium.h"

namespace feedline {

/// A list to be parsed. The parser reaches the file system only through `exists`.
struct ListInput {
  const ByteSource& bytes;
  const ImageListOptions& options;
  /// Whether there is a file at a path, which starts from the root.
  std::function<bool(const std::string&)> exists;
  /// No row is a sample: the list is read only for its classes.
  bool classes_only = false;
  /// That of the files. Here they are all called images.
  const Medium& medium = Medium::of(Kind::kImage);

  /// A cell as a path: with slashes, and the suffix. The result lies in `storage`.
  std::string_view to_path(std::string_view cell, std::string& storage) const;
  bool names_file(std::string_view cell) const;
  /// Whether a cell has an image's extension, or else names a file.
  bool names_image(std::string_view cell) const;
  bool has_extension(std::string_view cell) const;
};

bool has_medium_extension(std::string_view cell, const Medium& medium);

/// What a list's first rows show of one column.
struct ColumnSurvey {
  std::string name;      ///< Empty without a header.
  bool is_used = false;  ///< It has a heading, or plain values.
  bool names_images = false;
};

struct ChosenColumns {
  bool has_times() const { return start || end || duration; }

  std::size_t path = 0;
  std::vector<std::size_t> labels;
  std::optional<std::size_t> caption;
  std::optional<std::size_t> start;
  std::optional<std::size_t> end;
  std::optional<std::size_t> duration;
  std::vector<std::size_t> filtered;  ///< One for each filter of `where`.
  std::string label_heading;          ///< In lower case, without spaces and the like.
  bool is_label_guessed = false;      ///< Neither the options nor its name say that it has labels.
};

/// Throws ConfigError rather than guess among several columns.
ChosenColumns choose_columns(std::span<const ColumnSurvey> columns, bool has_header,
                             const ListInput& input);

/// Whether a header's cell is the name that the options give the paths, or a usual one.
bool is_path_heading(std::string_view cell, const ListInput& input);
/// Whether it is a usual name for a column of labels or identifiers.
bool is_usual_heading(std::string_view cell);

/// Whether it may head the times at which parts of the files start.
bool is_start_heading(std::string_view cell);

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

[[noreturn]] void refuse_list_without_images(std::string_view first_row, const ListInput& input);
/// Throws ConfigError if `paths`, which are those of the first rows, are all of another medium.
void refuse_other_medium(std::span<const std::string> paths, const ListInput& input);

}  // namespace feedline
