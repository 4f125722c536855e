#include "kernels/transpose.h"

#include <algorithm>
#include <cstring>

namespace feedline {
namespace {

template <std::size_t kBytes>
void transpose_as(const std::byte* from, std::size_t rows, std::size_t columns, std::byte* to) {
  constexpr std::size_t kBand = 32;  // So many rows' cache lines stay loaded along a band.
  for (std::size_t band = 0; band < rows; band += kBand) {
    const std::size_t end = std::min(rows, band + kBand);
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t row = band; row < end; ++row) {
        std::memcpy(to + (column * rows + row) * kBytes, from + (row * columns + column) * kBytes,
                    kBytes);
      }
    }
  }
}

}  // namespace

void transpose(const void* from, std::size_t rows, std::size_t columns, std::size_t element_bytes,
               void* to) {
  const auto run = element_bytes == 1   ? transpose_as<1>
                   : element_bytes == 2 ? transpose_as<2>
                   : element_bytes == 3 ? transpose_as<3>
                   : element_bytes == 4 ? transpose_as<4>
                                        : transpose_as<8>;
  run(static_cast<const std::byte*>(from), rows, columns, static_cast<std::byte*>(to));
}

}  // namespace feedline
