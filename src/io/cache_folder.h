#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace feedline {

/// `given`, or else the default, as an absolute path. Empty if there is none. Nothing is created.
std::filesystem::path resolve_cache_folder(const std::filesystem::path& given);

/// The files `name/0`, `name/1` and so on of a cache folder. None if there is no such folder.
std::vector<std::filesystem::path> numbered_cache_files(const std::filesystem::path& cache_dir,
                                                        std::string_view name, int count);

/// Of those that exist.
std::uint64_t total_bytes(std::span<const std::filesystem::path> files);

/// Removes those of `files` that exist, and then their folder if that leaves it empty. Throws
/// Error.
void remove_cache_files(std::span<const std::filesystem::path> files);

/// Reads "8GB", "1.5 GiB" or "4096". Throws ConfigError, which names `option`.
std::uint64_t parse_size(std::string_view option, std::string_view text);

/// The size in an environment variable, if that is set. Throws as parse_size() does.
std::uint64_t size_from_variable(const char* name, std::uint64_t otherwise);

}  // namespace feedline
