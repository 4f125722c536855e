#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace feedline {

/// The device and the inode, which are the same by whichever path a directory is reached.
using DirectoryId = std::pair<dev_t, ino_t>;

/// As std::filesystem::status, but failing storage is a StorageError and not a missing file.
std::filesystem::file_status look_up(const std::filesystem::path& path, bool follows_links = true);

/// These two follow symbolic links. They throw ConfigError for a wrong path, and StorageError.
DirectoryId identify_directory(const std::string& path);

/// Visits each entry but "." and "..", in no particular order. A broken link counts as a file.
void list_directory(const std::string& path,
                    const std::function<void(std::string_view name, bool is_directory)>& visit);

}  // namespace feedline
