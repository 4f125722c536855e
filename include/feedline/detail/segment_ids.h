#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "feedline/view.h"

namespace feedline::detail {

/// Decodes the picture of a panoptic annotation, row by row. A colour stands for the id red + 256
/// green + 65536 blue, and a grey for itself. Throws DataError, also if it is not of `size`.
std::vector<std::uint32_t> read_segment_ids(std::span<const std::byte> file, Size size);

}  // namespace feedline::detail
