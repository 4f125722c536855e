#pragma once

#include <deque>

#include "sources/list/rows.h"
#include "sources/list/times.h"
#include "sources/listing.h"

namespace feedline {

inline bool is_real(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat64;
}

/// What the label cells are taken for. Reading starts with the simplest format that the options
/// allow, and starts again whenever the cells prove to need more.
struct LabelFormat {
  bool names = false;
  bool reals = false;
  bool sets = false;       ///< A row has any number of classes.
  std::string separators;  ///< Between the classes in a cell.
  bool captions = false;   ///< They are no labels at all.
};

/// A list's labels, row after row.
struct Labels {
  DType dtype = DType::kInt64;
  std::optional<Shape> shape;  ///< Of a row's labels; nothing if there are none.
  std::vector<std::string> classes;
  std::deque<std::int64_t> values;  ///< The bits of doubles for a real dtype, except in sets.
  std::deque<std::int64_t> ends;    ///< Only for sets: where each row's values end.

  void copy(std::int64_t row, std::span<std::byte> into) const;
};

/// Reads all of `rows`, and calls `take_row` at each, which says whether it is a sample. The others
/// count only for the classes and the type. Returns false if it has changed `format`: the list must
/// then be read again. Faults are ConfigErrors that name the line.
bool read_labels(ListReader& rows, const ImageListOptions& options,
                 const std::function<bool()>& take_row, LabelFormat& format, Labels& labels);

/// What a list says. A row takes 13 bytes beyond its file's name, and 8 for each label: a folder's
/// path is stored once. It can be read from any thread.
class ListContents {
 public:
  /// Throws ConfigError, or DataError if the bytes cannot be read. Neither names the list.
  explicit ListContents(const ListInput& input);
  /// There must be as many labels as paths, and at least one.
  ListContents(std::span<const std::string_view> paths, std::span<const std::int64_t> labels);

  std::int64_t size() const { return std::ssize(names_); }
  /// Throws ConfigError if there is no such row.
  std::string path(std::int64_t row) const;

  const Labels& labels() const { return labels_; }
  const LabelFormat& label_format() const { return format_; }
  /// These two have one for each row, or none.
  const std::deque<const char*>& captions() const { return captions_; }
  const std::deque<FilePart>& parts() const { return parts_; }

  std::uint64_t fingerprint() const;

 private:
  /// False if the labels turn out to have another format.
  bool read(const ListInput& input);
  void add_path(std::string_view path, TextMap<std::uint32_t>& folders);

  TextStore text_;
  std::vector<std::string> folders_;
  std::deque<std::uint32_t> folder_of_;
  std::deque<const char*> names_;
  std::deque<const char*> captions_;
  std::deque<FilePart> parts_;
  LabelFormat format_;
  Labels labels_;
};

}  // namespace feedline
