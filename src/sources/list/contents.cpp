#include "sources/list/contents.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "io/remote/address.h"
#include "sources/digest.h"
#include "sources/indexing.h"
#include "sources/list/cells.h"
#include "sources/plain_text.h"
#include "sources/splits.h"

namespace feedline {
namespace {

/// One condition of `where`. Text must be equal, but 3 is also 3.0, true is 1, and the name of a
/// split may have any case. Faults are ConfigErrors.
class RowFilter {
 public:
  RowFilter(const ListFilter& filter, const ImageListOptions& options) : values_(filter.values) {
    if (values_.empty()) throw ConfigError("where= needs at least one value for a column");
    for (const std::string& value : values_) {
      found_.emplace(key_of(value), false);
      if (!options.match_case) by_spelling_.emplace(fold_spelling(value), value);
    }
  }

  bool accepts(std::string_view cell, std::int64_t line) {
    if (examples_.size() < 10) number_of(cell, examples_);
    const auto found = found_.find(key_of(cell));
    if (found != found_.end()) return found->second = true;
    const auto alike = by_spelling_.find(fold_spelling(cell));
    if (alike == by_spelling_.end()) return false;
    if (is_split_name(alike->first)) return found_[alike->second] = true;
    refuse_line(line, "has ", quote(cell), ", and where= asks for ", quote(alike->second),
                ". List both to keep both, or pass match_case=True.");
  }

  /// Throws for a value that no row had, which is most likely misspelt.
  void finish() const {
    for (const std::string& value : values_) {
      if (found_.at(key_of(value))) continue;
      std::vector<std::string> examples = texts_of(examples_);
      std::ranges::transform(examples, examples.begin(), quote);
      refuse_list("where= asks for ", quote(value), ", which no row has. Among that ",
                  "column's values are ", join(examples));
    }
  }

 private:
  static std::string key_of(std::string_view text) {
    const std::optional<Number> number = parse_number(text);
    if (number && number->integer) return std::to_string(*number->integer);
    const std::string word = ascii::lower(text);
    return std::string(word == "true" ? "1" : word == "false" ? "0" : text);
  }

  std::vector<std::string> values_;
  TextMap<bool> found_;
  TextMap<std::string> by_spelling_;
  TextMap<std::size_t> examples_;  // The column's first few different cells.
};

void check_path(std::string_view path, std::int64_t line, const ListInput& input) {
  if (path.empty()) refuse_line(line, "has a blank path");
  if (path.find('\0') != std::string_view::npos) refuse_line(line, "has a zero in its path");
  if (is_address(path)) {
    std::string storage;
    try {
      Address::parse(input.to_path(path, storage));
    } catch (const ConfigError& error) {
      refuse_line(line, "cannot be used: ", error.what());
    }
  } else if (path.find("://") != std::string_view::npos) {
    refuse_line(line, "has ", quote(path), ", which is no path and no address");
  }
  if (!is_utf8(path) && !input.names_file(path)) refuse_encoding(line, "a missing file's path");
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
  while (!read(input)) continue;
  if (!names_.empty() || input.classes_only) return;
  refuse_list(input.options.where.empty() ? "it has no samples" : "no row meets all of where=");
}

ListContents::ListContents(std::span<const std::string_view> paths,
                           std::span<const std::int64_t> labels)
    : labels_{DType::kInt64, Shape{}, {}, {labels.begin(), labels.end()}, {}} {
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

bool ListContents::read(const ListInput& input) {
  text_ = {};
  folder_of_.clear();
  names_.clear();
  captions_.clear();
  parts_.clear();
  const std::unique_ptr<ListReader> rows = read_rows(input);
  ChosenColumns& columns = rows->columns;
  if (format_.captions) columns.caption = std::exchange(columns.labels, {}).front();
  std::vector<RowFilter> filters;
  for (const ListFilter& filter : input.options.where) filters.emplace_back(filter, input.options);
  TextMap<std::uint32_t> folders;
  std::string storage;
  const auto take_row = [&] {
    bool is_sample = !input.classes_only;
    for (std::size_t at = 0; at < filters.size(); ++at) {
      is_sample &= filters[at].accepts(rows->cell(columns.filtered[at]), rows->line());
    }
    if (!is_sample) return false;
    check_path(rows->cell(columns.path), rows->line(), input);
    add_path(input.to_path(rows->cell(columns.path), storage), folders);
    if (columns.caption) captions_.push_back(text_.add(rows->cell(*columns.caption)));
    if (columns.caption && !is_utf8(captions_.back())) refuse_encoding(rows->line(), "a caption");
    if (columns.has_times()) parts_.push_back(read_part(*rows));
    return true;
  };
  if (!read_labels(*rows, input.options, take_row, format_, labels_)) return false;
  for (const RowFilter& filter : filters) filter.finish();
  folders_ = texts_of(folders);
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
    const std::string& folder = folders_[folder_of_[row]];
    const bool is_web = folder.starts_with("http") && is_address(folder);
    digest.add(folder_hashes[folder_of_[row]]).add(is_web ? name.substr(0, name.find('?')) : name);
  }
  for (const std::int64_t value : labels_.values) digest.add(value);
  for (const std::int64_t end : labels_.ends) digest.add(end);
  for (const FilePart& part : parts_) {
    digest.add(std::bit_cast<std::int64_t>(part.start)).add(std::bit_cast<std::int64_t>(part.end));
  }
  return digest.value();
}

}  // namespace feedline
