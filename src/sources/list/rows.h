// What the readers of the list formats take and give.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "feedline/sources/image_list.h"
#include "io/byte_source.h"

namespace feedline {

/// A list to be parsed, and all that parsing may know of the world.
struct ListInput {
  const ByteSource& bytes;
  const ImageListOptions& options;
  /// Whether there is a file at a path, which starts from the root.
  std::function<bool(const std::string&)> exists;

  /// A cell as a path: with slashes, and the suffix. The result lies in `storage`.
  std::string_view to_path(std::string_view cell, std::string& storage) const;
  bool names_file(std::string_view cell) const;
  /// Whether a cell has an image's extension, or else names a file.
  bool names_image(std::string_view cell) const;
};

bool has_image_extension(std::string_view cell);

/// The views last until the reader moves on.
struct ListRow {
  std::int64_t line = 0;
  std::string_view path;
  std::vector<std::string_view> labels;
  std::vector<std::string_view> filtered;  ///< A cell for each filter of `where`.
};

/// Its constructor works out the list's layout from the first rows. Faults are ConfigErrors.
class ListReader {
 public:
  /// How many rows decide the layout.
  static constexpr std::size_t kHeadRows = 64;

  virtual ~ListReader() = default;

  /// Null at the end. Every row has the same number of labels.
  virtual const ListRow* next() = 0;

  /// Whether a sample's labels are a vector, even of one. Known after the first row.
  virtual bool has_label_vectors() const = 0;
  virtual bool has_decimal_commas() const { return false; }
};

/// `input` must outlive the readers.
std::unique_ptr<ListReader> read_table(const ListInput& input);
std::unique_ptr<ListReader> read_json_lines(const ListInput& input);

/// Whichever of the two suits the content.
std::unique_ptr<ListReader> read_rows(const ListInput& input);

[[noreturn]] void refuse_list_without_images(std::string_view first_row);

}  // namespace feedline
