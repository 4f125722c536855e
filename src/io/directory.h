#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace feedline {

/// What a directory is, by whichever path it is reached.
struct DirectoryId {
  dev_t device;
  ino_t inode;

  bool operator==(const DirectoryId&) const = default;
};

/// As std::filesystem::status, but failing storage is a StorageError and not a missing file.
std::filesystem::file_status look_up(const std::filesystem::path& path, bool follows_links = true);

/// These two follow symbolic links. They throw ConfigError for a wrong path, and StorageError.
DirectoryId identify_directory(const std::string& path);

/// Visits each entry but "." and "..", in no particular order. A broken link counts as a file.
void list_directory(const std::string& path,
                    const std::function<void(std::string_view name, bool is_directory)>& visit);

}  // namespace feedline
