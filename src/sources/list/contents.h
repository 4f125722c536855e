#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "sources/list/labels.h"
#include "sources/list/rows.h"
#include "sources/text_store.h"

namespace feedline {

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

  /// Of a row's labels; nothing if there are none.
  const std::optional<Shape>& label_shape() const { return label_shape_; }
  std::int64_t labels_per_row() const { return std::ssize(labels_.values) / size(); }
  const Labels& labels() const { return labels_; }

  std::uint64_t fingerprint() const;

 private:
  /// False if the labels turn out to be names.
  bool read(const ListInput& input, bool as_names);
  void add_path(std::string_view path, TextMap<std::uint32_t>& folders);

  TextStore text_;
  std::vector<std::string> folders_;
  std::deque<std::uint32_t> folder_of_;
  std::deque<const char*> names_;
  std::optional<Shape> label_shape_;
  Labels labels_;
};

}  // namespace feedline
