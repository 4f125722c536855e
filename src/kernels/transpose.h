#pragma once

#include <cstddef>

namespace feedline {

/// Swaps the axes of a `rows` by `columns` array whose elements take 1, 2, 3, 4 or 8 bytes.
void transpose(const void* from, std::size_t rows, std::size_t columns, std::size_t element_bytes,
               void* to);

}  // namespace feedline
