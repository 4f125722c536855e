#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace feedline {

/// Writes each level's entry in `table`, which has 256 of 1, 2, 4 or 8 bytes. Where `output` is
/// aligned for it, the writes bypass the cache.
void expand_levels(std::span<const std::uint8_t> levels, std::span<const std::byte> table,
                   std::byte* output);

}  // namespace feedline
