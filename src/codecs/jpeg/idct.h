#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "codecs/jpeg/block.h"

namespace feedline::jpeg {

/// Whether this processor has the vectors that transform_blocks() and the colour kernels need.
bool has_vector_kernels();

/// transform_blocks() takes a multiple of this many.
inline constexpr std::size_t kMostBlocksAtOnce = 4;

/// Turns blocks into squares of `side` (8, 4, 2 or 1) samples, laid side by side from `samples` on.
/// Samples run from -128 to 127, and match those of libjpeg's accurate integer IDCTs bit for bit.
/// False if a block is so far from any real one that they may not.
bool transform_blocks(std::span<const Block* const> blocks, const Block& quantizers, int side,
                      std::int16_t* samples, std::ptrdiff_t stride);

}  // namespace feedline::jpeg
