#include "sources/arrays/numbers.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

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

}  // namespace feedline
