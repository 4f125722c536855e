#pragma once

#include <cstdint>
#include <deque>
#include <string_view>

#include "sources/listing.h"

namespace feedline {

/// Millions of relative paths, at nine bytes each beyond the file's own name: a folder's path and
/// label are stored once. Once filled, it can be read from any thread.
class PathTable {
 public:
  /// Adds a file to the folder that the next end_folder() names.
  void add_file(std::string_view name);
  /// `path` is empty or ends with a slash. A folder without files is forgotten.
  void end_folder(std::string_view path, std::int64_t label);

  std::size_t folders() const { return folders_.size(); }
  /// Puts the folders from number `first` on in the byte order of their paths.
  void sort_folders_from(std::size_t first);

  /// Puts the folders of `rest` after these.
  void append(PathTable rest);

  std::int64_t size() const { return size_; }

  struct Entry {
    std::string_view folder;
    std::string_view name;
    std::int64_t label;
  };
  /// Folder by folder, and within each in the byte order of the names.
  Entry operator[](std::int64_t index) const;

 private:
  struct Folder {
    const char* path;
    std::int64_t label;
    std::int64_t first_name;   // In names_.
    std::int64_t first_index;  // In the table.
    std::int64_t files;
  };

  // Deques, because a doubling vector would briefly hold everything twice.
  TextStore text_;
  std::deque<TextStore> appended_text_;
  std::deque<const char*> names_;
  std::deque<Folder> folders_;
  std::int64_t size_ = 0;
};

}  // namespace feedline
