#include "sources/arrays/numbers.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "core/array_traits.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

template <std::size_t kWidth>
void reverse_each(std::span<std::byte> numbers) {
  for (auto at = numbers.begin(); at != numbers.end(); at += kWidth) std::reverse(at, at + kWidth);
}

template <typename From, typename To>
void convert_each(std::span<const std::byte> numbers, std::byte* out) {
  const std::size_t count = numbers.size() / sizeof(From);
  for (std::size_t at = 0; at < count; ++at) {
    From number = 0;
    std::memcpy(&number, numbers.data() + at * sizeof(From), sizeof(From));
    if constexpr (std::is_same_v<From, std::uint64_t> && std::is_integral_v<To>) {
      if (number > static_cast<From>(std::numeric_limits<To>::max())) {
        throw DataError(concat("the number ", number, " is too large for int64"));
      }
    }
    const auto converted = static_cast<To>(+number);
    std::memcpy(out + at * sizeof(To), &converted, sizeof(To));
  }
}

template <typename To>
void convert_integers(DType from, std::span<const std::byte> numbers, std::byte* out) {
  switch (from) {
    case DType::kUInt16: return convert_each<std::uint16_t, To>(numbers, out);
    case DType::kUInt32: return convert_each<std::uint32_t, To>(numbers, out);
    case DType::kUInt64: return convert_each<std::uint64_t, To>(numbers, out);
    case DType::kInt8: return convert_each<std::int8_t, To>(numbers, out);
    case DType::kInt16: return convert_each<std::int16_t, To>(numbers, out);
    case DType::kInt32: return convert_each<std::int32_t, To>(numbers, out);
    case DType::kInt64: return convert_each<std::int64_t, To>(numbers, out);
    default: return convert_each<std::uint8_t, To>(numbers, out);
  }
}

/// Beyond any file, and small enough that sums of a few such sizes cannot overflow.
constexpr std::int64_t kMaxBytes = std::int64_t{1} << 60;

[[noreturn]] void too_large() {
  throw DataError("its shape is too large for any array");
}

std::int64_t times(std::int64_t count, std::int64_t bytes) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(count, bytes, &product)) too_large();
  if (product > kMaxBytes || product < -kMaxBytes) too_large();
  return product;
}

}  // namespace

void swap_byte_order(DType dtype, std::span<std::byte> numbers) {
  const bool is_complex = dtype == DType::kComplex64 || dtype == DType::kComplex128;
  switch (size_of(dtype) / (is_complex ? 2 : 1)) {
    case 2: return reverse_each<2>(numbers);
    case 4: return reverse_each<4>(numbers);
    case 8: return reverse_each<8>(numbers);
    default: return;
  }
}

bool can_convert(DType from, DType to) {
  if (from == to) return true;
  if (to == DType::kFloat32) return is_integer(from) || from == DType::kFloat64;
  return to == DType::kInt64 && is_integer(from);
}

void convert_numbers(DType from, std::span<const std::byte> numbers, DType to, std::byte* out) {
  if (from == DType::kFloat64) return convert_each<double, float>(numbers, out);
  if (to == DType::kFloat32) return convert_integers<float>(from, numbers, out);
  convert_integers<std::int64_t>(from, numbers, out);
}

Shape dense_strides(DType dtype, const Shape& shape, bool fortran_order) {
  Shape strides(shape.size());
  auto stride = static_cast<std::int64_t>(size_of(dtype));
  for (std::size_t step = 0; step < shape.size(); ++step) {
    const std::size_t axis = fortran_order ? step : shape.size() - 1 - step;
    strides[axis] = stride;
    stride = times(std::max<std::int64_t>(shape[axis], 1), stride);
  }
  return strides;
}

ByteReach reach_of(DType dtype, std::span<const std::int64_t> shape,
                   std::span<const std::int64_t> strides) {
  if (std::ranges::count(shape, 0) > 0) return {};
  ByteReach reach = {0, static_cast<std::int64_t>(size_of(dtype))};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t to_last = times(shape[axis] - 1, strides[axis]);
    reach.low += std::min<std::int64_t>(to_last, 0);
    reach.bytes += std::abs(to_last);
    if (reach.bytes > kMaxBytes) too_large();
  }
  return reach;
}

Packer::Packer(DType dtype, std::span<const std::int64_t> shape,
               std::span<const std::int64_t> strides)
    : run_bytes_(static_cast<std::int64_t>(size_of(dtype))) {
  std::int64_t packed = run_bytes_;  // The bytes of the axes seen so far.
  for (std::size_t axis = shape.size(); axis-- > 0; packed *= shape[axis]) {
    if (shape[axis] == 1) continue;
    if (axes_.empty() && strides[axis] == run_bytes_) {
      run_bytes_ *= shape[axis];
    } else if (!axes_.empty() && strides[axis] == axes_[0].from_stride * axes_[0].extent) {
      axes_[0].extent *= shape[axis];
    } else {
      axes_.insert(axes_.begin(), {shape[axis], strides[axis], packed});
    }
  }
  if (packed == 0) {
    axes_.clear();
    run_bytes_ = 0;
  }
  // A loop over three channels costs more than it copies.
  constexpr std::int64_t kShortLoop = 8;
  if (axes_.size() >= 2 && axes_.back().extent < kShortLoop) {
    std::swap(axes_.back(), *std::ranges::max_element(axes_, {}, &Axis::extent));
  }
}

void Packer::pack(const std::byte* from, std::byte* to) const {
  if (is_plain()) {
    std::copy_n(from, run_bytes_, to);
    return;
  }
  std::array<std::int64_t, kMaxAxes> steps = {};  // Along each axis but the last, as an odometer.
  while (true) {
    copy_last_axis(from, to);
    std::size_t axis = axes_.size() - 1;
    for (; axis > 0 && steps[axis - 1] == axes_[axis - 1].extent - 1; --axis) {
      const std::int64_t taken = std::exchange(steps[axis - 1], 0);
      from -= taken * axes_[axis - 1].from_stride;
      to -= taken * axes_[axis - 1].to_stride;
    }
    if (axis == 0) return;
    ++steps[axis - 1];
    from += axes_[axis - 1].from_stride;
    to += axes_[axis - 1].to_stride;
  }
}

void Packer::copy_last_axis(const std::byte* from, std::byte* to) const {
  const auto copy_runs = [from, to, axis = axes_.back()](auto bytes) {
    for (std::int64_t step = 0; step < axis.extent; ++step) {
      std::memcpy(to + step * axis.to_stride, from + step * axis.from_stride, bytes);
    }
  };
  // A size that the compiler knows makes each copy one move.
  switch (run_bytes_) {
    case 1: return copy_runs(std::integral_constant<std::size_t, 1>());
    case 2: return copy_runs(std::integral_constant<std::size_t, 2>());
    case 4: return copy_runs(std::integral_constant<std::size_t, 4>());
    case 8: return copy_runs(std::integral_constant<std::size_t, 8>());
    default: return copy_runs(run_bytes_);
  }
}

}  // namespace feedline
