#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace feedline {

/// Writes each level's entry in `table`, which has 256 for each channel, of 1, 2, 4 or 8 bytes. The
/// levels are packed pixels of 1 or 3 channels. Where `output` is aligned for it, the writes bypass
/// the cache.
void expand_levels(std::span<const std::uint8_t> levels, int channels,
                   std::span<const std::byte> table, std::byte* output);

}  // namespace feedline
