// What the bindings and the commands need of sources, beyond the public API.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feedline/source.h"

namespace feedline::detail {

/// Whether it starts as "SCHEME://", whatever the scheme.
bool is_address(std::string_view text);

/// A path as it is, and an address without its user, password and query, as messages show it.
/// Throws ConfigError if the address is malformed.
std::string shown_path(std::string_view path);

enum class SourceType : std::uint8_t { kImageFolder, kImageList, kTarShards, kParquet, kTFRecords };

/// Which source reads a path, for programs that take any. Shards are a tar or gzip file, a pattern,
/// or a folder with shards and no images. Parquet and TFRecord files go by their names. Throws
/// ConfigError if nothing is there.
SourceType guess_source_type(const std::filesystem::path& path);

/// That of an image, a video or a sound, if the extension tells.
std::optional<Kind> kind_of_file(std::string_view name);

/// A source of `image` and `label`, from local paths that are taken as they are. No file is looked
/// at.
AnySource labelled_files(std::span<const std::string_view> paths,
                         std::span<const std::int64_t> labels);

/// For each sample of an ImageFolder, a hash of its label and of its name past `root_length` bytes.
/// Pickles depend on the exact values.
std::vector<std::int64_t> file_keys(const Source& folder, std::size_t root_length);

/// A hash of a file's size and of a sample of its content, or zero if no such file can be opened.
/// Pickles depend on the exact value. Throws StorageError.
std::uint64_t file_checksum(const std::filesystem::path& path);

/// Whether an errno tells of failing storage or of a shortage, and not of a bad sample. One that
/// may not be a file's counts only if it can mean nothing else: a socket's may be due to one dead
/// link.
bool is_storage_failure(int error, bool is_of_file = true);

}  // namespace feedline::detail
