#include "sources/list/contents.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "io/remote/address.h"
#include "sources/digest.h"
#include "sources/indexing.h"
#include "sources/list/faults.h"
#include "sources/list/row_filter.h"
#include "sources/list/spelling.h"

namespace feedline {
namespace {

void check_path(const ListRow& row, const ListInput& input) {
  if (row.path.empty()) refuse_line(row.line, "has a blank path");
  if (row.path.find('\0') != std::string_view::npos)
    refuse_line(row.line, "has a zero in its path");
  if (is_address(row.path)) {
    std::string storage;
    try {
      Address::parse(input.to_path(row.path, storage));
    } catch (const ConfigError& error) {
      refuse_line(row.line, concat("cannot be used: ", error.what()));
    }
  } else if (row.path.find("://") != std::string_view::npos) {
    refuse_line(row.line, concat("has ", quote(row.path), ", which is no path and no address"));
  }
  if (!is_utf8(row.path) && !input.names_file(row.path)) {
    refuse_line(row.line,
                concat("has a path that is not UTF-8, and leads to no file. ", kNameEncoding));
  }
}

/// The length of the folder that holds all of them, if they are absolute. It is a root by another
/// name, and differs in a copy of the data.
std::size_t shared_root_length(const std::vector<std::string>& folders) {
  std::string_view root = folders.front();
  for (const std::string& folder : folders) {
    const auto end = std::mismatch(root.begin(), root.end(), folder.begin(), folder.end()).first;
    root = root.substr(0, end - root.begin());
  }
  return root.starts_with('/') || is_address(root) ? root.rfind('/') + 1 : 0;
}

}  // namespace

ListContents::ListContents(const ListInput& input) {
  if (!read(input, false)) read(input, true);
  if (!names_.empty()) return;
  throw ConfigError(input.options.where.empty() ? "it has no samples"
                                                : "no row meets all the conditions of where=");
}

ListContents::ListContents(std::span<const std::string_view> paths,
                           std::span<const std::int64_t> labels)
    : label_shape_(Shape{}), labels_{DType::kInt64, {}, {labels.begin(), labels.end()}} {
  TextMap<std::uint32_t> folders;
  for (const std::string_view path : paths) add_path(path, folders);
  folders_ = texts_of(folders);
}

std::string ListContents::path(std::int64_t row) const {
  check_index(row, size());
  return folders_[folder_of_[row]] + names_[row];
}

void ListContents::add_path(std::string_view path, TextMap<std::uint32_t>& folders) {
  // An address's query, whatever slashes it has, stays with its name.
  const std::string_view place = is_address(path) ? path.substr(0, path.find('?')) : path;
  const std::string_view name = path.substr(place.rfind('/') + 1);
  folder_of_.push_back(number_of(path.substr(0, path.size() - name.size()), folders));
  names_.push_back(text_.add(name));
}

bool ListContents::read(const ListInput& input, bool as_names) {
  text_ = {};
  folder_of_.clear();
  names_.clear();
  const std::unique_ptr<ListReader> rows = read_rows(input);
  LabelParser labels(input.options, as_names, rows->has_decimal_commas());
  RowFilter filter(input.options.where);
  TextMap<std::uint32_t> folders;
  std::string storage;
  while (const ListRow* row = rows->next()) {
    const bool is_sample = filter.keeps(row->filtered);
    if (is_sample) check_path(*row, input);
    for (const std::string_view label : row->labels) {
      if (!is_sample && label.empty()) continue;  // As in the test set's rows.
      if (!labels.add(label, row->line)) return false;
      if (!is_sample) labels.drop_last();
    }
    if (is_sample) add_path(input.to_path(row->path, storage), folders);
  }
  filter.finish();
  folders_ = texts_of(folders);
  labels_ = std::move(labels).finish();
  if (!labels_.values.empty()) {
    label_shape_ = rows->has_label_vectors() ? Shape{labels_per_row()} : Shape{};
  }
  return true;
}

std::uint64_t ListContents::fingerprint() const {
  // Addresses count without their credentials, which expire.
  std::vector<std::string> folders = folders_;
  for (std::string& folder : folders) {
    if (is_address(folder)) folder = without_credentials(folder);
  }
  const std::size_t root = shared_root_length(folders);
  std::vector<std::uint64_t> folder_hashes;
  folder_hashes.reserve(folders.size());
  for (const std::string_view folder : folders) {
    folder_hashes.push_back(Digest().add(folder.substr(root)).value());
  }
  Digest digest;
  for (std::int64_t row = 0; row < size(); ++row) {
    const std::string_view name = names_[row];
    const bool is_web =
        folders_[folder_of_[row]].starts_with("http") && is_address(folders_[folder_of_[row]]);
    digest.add(folder_hashes[folder_of_[row]]).add(is_web ? name.substr(0, name.find('?')) : name);
  }
  for (const std::int64_t value : labels_.values) digest.add(value);
  return digest.value();
}

}  // namespace feedline
