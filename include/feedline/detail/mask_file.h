#pragma once

#include <cstddef>
#include <span>

#include "feedline/sample.h"

namespace feedline::detail {

/// Sets `into` to the numbers of an encoded mask, of shape (height, width), as the loader reads
/// them by default. Throws DataError.
void decode_mask_file(std::span<const std::byte> file, Value& into);

}  // namespace feedline::detail
