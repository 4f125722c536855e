// NumPy's .npy format, versions 1 to 3: "\x93NUMPY", two version bytes, the header's length, and a
// Python dict such as {'descr': '<f4', 'fortran_order': False, 'shape': (10, 3)}. The numbers
// follow.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "feedline/sources/array.h"

namespace feedline {

/// So many of a file's first bytes hold any header. NumPy itself refuses one of more than 10,000.
inline constexpr std::int64_t kMaxNpyHeaderBytes = 16384;

struct NpyHeader {
  ArrayFormat format;
  std::int64_t data_offset = 0;
};

/// From the first bytes of a file; nothing if it is no .npy file. Throws DataError if it is one
/// that is damaged or does not hold plain numbers.
std::optional<NpyHeader> parse_npy_header(std::string_view bytes);

}  // namespace feedline
