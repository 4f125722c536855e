#pragma once

#include <cstddef>
#include <cstdint>

#include "core/planes.h"

namespace feedline {

/// Between packed pixels of 1 or 3 channels and planes. Neither touches anything past `count`
/// pixels.
void split_pixels(const std::uint8_t* packed, std::size_t count, Planes<std::uint8_t> planes);
void merge_pixels(Planes<const std::uint8_t> planes, std::size_t count, std::uint8_t* packed);

}  // namespace feedline
