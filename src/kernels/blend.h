#pragma once

#include <cstddef>

#include "feedline/dtype.h"

namespace feedline {

/// Applies blend() to `bytes` of floats in place, bit for bit. `dtype` is one of the three float
/// types. `upcoming` is as many bytes that the next call will read, and is fetched meanwhile.
void blend_values(std::byte* own, const std::byte* partner, const std::byte* upcoming,
                  std::size_t bytes, DType dtype, float own_share);

}  // namespace feedline
