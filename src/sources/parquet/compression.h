#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sources/parquet/metadata.h"

namespace feedline::parquet {

inline constexpr const char* kDamagedPage = "one of its pages is damaged";

/// Throws a DataError that names a codec which is not read.
void check_codec(Codec codec);

/// Throws DataError unless it gives exactly `plain_bytes`.
std::string decompress(Codec codec, std::string_view stored, std::size_t plain_bytes);

/// Snappy's compressors work on this many bytes at a time, though its format does not say so.
inline constexpr std::size_t kSnappyBlock = 1 << 16;

/// Where each block of a valid stream starts, and then where the last ends. Nothing unless each can
/// be decompressed without the others.
std::vector<std::uint32_t> find_snappy_blocks(std::string_view stored);

/// decompress_snappy_blocks() needs so much room before the blocks.
inline constexpr std::size_t kSnappyRoom = 5;

/// Fills `plain` from some consecutive blocks. Throws DataError.
void decompress_snappy_blocks(std::span<char> room_and_blocks, std::span<char> plain);

}  // namespace feedline::parquet
