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

/// The cap on the seek index, in bytes. Throws ConfigError if FEEDLINE_INDEX_LIMIT is no size.
std::uint64_t index_limit();

/// Reads "8GB", "1.5 GiB" or "4096". Throws ConfigError, which names `option`.
std::uint64_t parse_size(std::string_view option, std::string_view text);

}  // namespace feedline
