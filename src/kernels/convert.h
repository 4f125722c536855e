#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/planes.h"
#include "feedline/dtype.h"

namespace feedline {

/// An offset and a scale for each of a run of levels. They repeat along a line, every level or
/// every third one. The run is as long as three of the widest vectors.
struct LevelPattern {
  static constexpr std::size_t kLength = 48;
  alignas(64) std::array<float, kLength> offset;
  alignas(64) std::array<float, kLength> scale;
};

/// Applies convert_level, bit for bit, to `count` levels of each line, with the line's own one of
/// `patterns`. `output`'s stride is in bytes, and `dtype` is one of the three float types.
/// With `bypass_cache`, its lines must be whole cache lines, and another thread may read them only
/// after finish_bypassing_writes().
void convert_levels(const Planes<const std::uint8_t>& levels, std::size_t count,
                    const LevelPattern* patterns, DType dtype, bool bypass_cache,
                    const Planes<std::byte>& output);

void finish_bypassing_writes();

}  // namespace feedline
