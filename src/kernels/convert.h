#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "feedline/dtype.h"

namespace feedline {

/// An offset and a scale for each of a run of levels. The run repeats along a line: its length
/// is a multiple of both the channel count and the vector size.
struct LevelPattern {
  static constexpr std::size_t kLength = 48;
  alignas(32) std::array<float, kLength> offset;
  alignas(32) std::array<float, kLength> scale;
};

/// Applies convert_level to `count` levels, bit for bit. `dtype` is one of the three float types.
/// With `bypass_cache`, `output` and its length must be whole cache lines, and another thread may
/// read it only after finish_bypassing_writes().
void convert_levels(const std::uint8_t* levels, std::size_t count, const LevelPattern& pattern,
                    DType dtype, bool bypass_cache, std::byte* output);

void finish_bypassing_writes();

}  // namespace feedline
