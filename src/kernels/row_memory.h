#pragma once

#include <cstddef>
#include <cstdint>

#include "core/arithmetic.h"
#include "core/planes.h"
#include "core/scratch.h"

namespace feedline {

/// Room for a row of `width` pixels, with the slack that a RowReader needs after each line.
inline Planes<std::uint8_t> take_row(Scratch<std::uint8_t>& memory, std::size_t width,
                                     int channels) {
  const std::size_t stride = round_up(width + kLineSlack, kLineSlack);
  return {memory.take(stride * channels), static_cast<std::ptrdiff_t>(stride), channels};
}

}  // namespace feedline
