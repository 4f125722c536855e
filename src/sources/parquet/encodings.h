// The ways in which a page stores its levels and values. All throw DataError.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sources/parquet/metadata.h"

namespace feedline::parquet {

/// Numbers of up to 32 bits, in repeated and bit-packed runs.
std::vector<std::uint32_t> decode_runs(std::string_view bytes, unsigned bits, std::size_t count);

/// Gives values as the plain encoding has them, but with a whole byte for each boolean. It is not
/// for a dictionary's indices.
std::string to_plain(std::string_view bytes, Encoding encoding, const Leaf& leaf,
                     std::size_t count);

}  // namespace feedline::parquet
