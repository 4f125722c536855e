// Converts stored numbers, of any type, byte order, strides and alignment, to plain rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "feedline/dtype.h"
#include "feedline/tensor.h"

namespace feedline {

void swap_byte_order(DType dtype, std::span<std::byte> numbers);

/// Integers go to int64, and to float32; so does float64.
bool can_convert(DType from, DType to);

/// Throws DataError for a number beyond int64.
void convert_numbers(DType from, std::span<const std::byte> numbers, DType to, std::byte* out);

inline constexpr std::size_t kMaxAxes = 64;  // As in NumPy.

/// In bytes. Throws DataError if the array is too large to exist.
Shape dense_strides(DType dtype, const Shape& shape, bool fortran_order = false);

/// The bytes that an array touches, counted from its first element.
struct ByteReach {
  std::int64_t low = 0;  ///< Negative if a stride is.
  std::int64_t bytes = 0;
};

/// Throws DataError if the array is too large to exist.
ByteReach reach_of(DType dtype, std::span<const std::int64_t> shape,
                   std::span<const std::int64_t> strides);

/// Copies arrays of one shape and strides into row-major order.
class Packer {
 public:
  Packer(DType dtype, std::span<const std::int64_t> shape, std::span<const std::int64_t> strides);

  /// Whether they are in that order already.
  bool is_plain() const { return axes_.empty(); }

  void pack(const std::byte* from, std::byte* to) const;

 private:
  struct Axis {
    std::int64_t extent;
    std::int64_t from_stride;
    std::int64_t to_stride;
  };

  void copy_last_axis(const std::byte* from, std::byte* to) const;

  std::vector<Axis> axes_;
  std::int64_t run_bytes_;  // What lies together at each step of the last axis.
};

}  // namespace feedline
