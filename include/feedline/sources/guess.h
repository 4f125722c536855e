#pragma once

#include <cstdint>
#include <filesystem>

namespace feedline {

enum class SourceType : std::uint8_t { kImageFolder, kImageList, kTarShards };

/// Which source reads a path, for programs that take any. Shards are a tar or gzip file, a pattern,
/// or a folder with shards and no images. Throws ConfigError if nothing is there.
SourceType guess_source_type(const std::filesystem::path& path);

}  // namespace feedline
