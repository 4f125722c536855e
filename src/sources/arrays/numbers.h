// Changes of type and byte order, on memory of any alignment.
#pragma once

#include <cstddef>
#include <span>

#include "feedline/dtype.h"

namespace feedline {

void swap_byte_order(DType dtype, std::span<std::byte> numbers);

/// Integers go to int64, and to float32; so does float64.
bool can_convert(DType from, DType to);

/// Throws DataError for a number beyond int64.
void convert_numbers(DType from, std::span<const std::byte> numbers, DType to, std::byte* out);

}  // namespace feedline
