#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace feedline {

/// Writes the weighted sum of `lines`, rounded to levels. `lines` has an even length, with a
/// weight for each; `count` is rounded up to a multiple of 16.
void blend_lines(std::span<const std::int16_t* const> lines, const std::int16_t* weights, int shift,
                 std::size_t count, std::uint8_t* output);

}  // namespace feedline
