#include "sources/path_table.h"

#include <algorithm>
#include <cstring>

namespace feedline {
namespace {

std::string_view without_slash(std::string_view path) {
  return path.substr(0, path.empty() ? 0 : path.size() - 1);
}

}  // namespace

void PathTable::add_file(std::string_view name) {
  names_.push_back(text_.add(name));
}

void PathTable::end_folder(std::string_view path, std::int64_t label) {
  const std::int64_t files = std::ssize(names_) - size_;
  if (files == 0) return;
  std::sort(names_.begin() + size_, names_.end(),
            [](const char* a, const char* b) { return std::strcmp(a, b) < 0; });
  folders_.push_back({text_.add(path), label, size_, size_, files});
  size_ += files;
}

void PathTable::sort_folders_from(std::size_t first) {
  if (first == folders_.size()) return;
  const auto begin = folders_.begin() + static_cast<std::ptrdiff_t>(first);
  std::int64_t index = begin->first_index;
  std::sort(begin, folders_.end(), [](const Folder& a, const Folder& b) {
    return without_slash(a.path) < without_slash(b.path);
  });
  for (auto folder = begin; folder != folders_.end(); ++folder) {
    folder->first_index = index;
    index += folder->files;
  }
}

void PathTable::append(PathTable rest) {
  appended_text_.push_back(std::move(rest.text_));
  for (TextStore& text : rest.appended_text_) appended_text_.push_back(std::move(text));
  for (; !rest.names_.empty(); rest.names_.pop_front()) names_.push_back(rest.names_.front());
  for (Folder folder : rest.folders_) {
    folder.first_name += size_;
    folder.first_index += size_;
    folders_.push_back(folder);
  }
  size_ += rest.size_;
}

PathTable::Entry PathTable::operator[](std::int64_t index) const {
  const Folder& folder = *std::prev(std::partition_point(
      folders_.begin(), folders_.end(), [&](const Folder& f) { return f.first_index <= index; }));
  return {folder.path, names_[folder.first_name + index - folder.first_index], folder.label};
}

}  // namespace feedline
