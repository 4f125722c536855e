#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/planes.h"
#include "kernels/filter_taps.h"

namespace feedline {

/// Writes `count` weighted sums of `rows` to each line of `output`, rounded to levels. The rows'
/// channels are `stride` apart. There is an even number of rows, with a weight for each. Every line
/// is read or written up to a multiple of kLineSlack.
void blend_rows(std::span<const std::uint8_t* const> rows, std::ptrdiff_t stride,
                const TapWeights& weights, std::size_t count, const Planes<std::uint8_t>& output);

}  // namespace feedline
