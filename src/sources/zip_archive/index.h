// The files and folders of a zip archive, by their paths.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sources/zip_archive/member.h"

namespace feedline {

/// It takes 33 bytes for each file, beyond the file's own name. Paths start from the archive's
/// root, and those of folders end with a slash. Safe from any thread.
class ZipIndex {
 public:
  /// Leaves out __MACOSX. Of files with one path, the last stays. Throws DataError for a damaged
  /// directory, and for files that overlap.
  explicit ZipIndex(const ByteSource& archive);
  /// What lies under `folder` of `whole`.
  ZipIndex(const ZipIndex& whole, std::string_view folder);

  /// How many files it has.
  std::int64_t size() const { return std::ssize(entries_); }
  /// Null if there is none.
  const ZipMember* find(std::string_view file) const;
  bool has_folder(std::string_view folder) const { return folders_.contains(folder); }

  /// Visits what lies in `folder` itself. The member is null for a folder.
  void list(std::string_view folder,
            const std::function<void(std::string_view name, const ZipMember*)>& visit) const;
  /// Visits each file under `folder`, at any depth.
  void walk(std::string_view folder,
            const std::function<void(std::string_view parent, std::string_view name,
                                     const ZipMember&)>& visit) const;

 private:
  struct Entry {
    ZipMember member;
    std::uint32_t folder;
    std::uint32_t name;  // Where it starts in names_.
  };

  /// Also adds the folders above it. Returns its number.
  std::uint32_t add_folder(std::string_view path);
  void add_file(std::uint32_t folder, std::string_view name, const ZipMember& member);
  /// `starts` has the offset of each file, and of the directory.
  void extend_to_headers(std::vector<std::int64_t> starts);
  void sort();

  std::string_view name_of(const Entry& entry) const { return names_.c_str() + entry.name; }

  std::map<std::string, std::uint32_t, std::less<>> folders_ = {{"", 0}};
  std::deque<Entry> entries_;        // By folder's number, and then by name.
  std::vector<std::size_t> firsts_;  // The first entry of each folder, and the end of the last's.
  std::string names_;                // Each ends with a zero.
};

}  // namespace feedline
