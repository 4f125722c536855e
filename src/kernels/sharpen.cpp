#include "kernels/color.h"

#include <algorithm>
#include <cstring>

#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sharpen.cpp"
#include <hwy/foreach_target.h>

#include "kernels/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

template <typename D>
HWY_INLINE hn::Vec<D> sum_of_three(D d, const std::uint8_t* middle, int step) {
  return hn::Add(hn::Add(load_levels(d, middle - step), load_levels(d, middle + step)),
                 load_levels(d, middle));
}

/// The last vector overlaps the one before it, so the row's inside must fill at least one.
template <typename D>
void sharpen_inside(D d, Pixels from, Pixels to, Blend blend) {
  constexpr std::int16_t kThirteenth = 5042;  // Exact for every sum that can occur.
  const std::size_t row_bytes = from.row_bytes();
  const int step = from.channels;
  const std::size_t end = row_bytes - step;
  for (int row = 1; row + 1 < from.size.height; ++row) {
    for (std::size_t next = step; next < end; next += hn::Lanes(d)) {
      const std::size_t x = row * row_bytes + std::min(next, end - hn::Lanes(d));
      const std::uint8_t* at = from.data + x;
      const auto level = load_levels(d, at);
      auto sum = hn::Add(hn::ShiftLeft<2>(level), hn::Set(d, 13 / 2));
      sum = hn::Add(sum, sum_of_three(d, at - row_bytes, step));
      sum = hn::Add(sum, sum_of_three(d, at, step));
      sum = hn::Add(sum, sum_of_three(d, at + row_bytes, step));
      store_levels(blend(hn::MulHigh(sum, hn::Set(d, kThirteenth)), level), d, to.data + x);
    }
  }
}

void sharpen_image(Pixels from, Pixels to, double factor) {
  if (from.row_bytes() < kLanes + 2 * from.channels) {
    return sharpen_inside(Single(), from, to, Blend(factor));
  }
  sharpen_inside(Wide(), from, to, Blend(factor));
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(sharpen_image);

void sharpen(Pixels from, Pixels to, double factor) {
  std::memcpy(to.data, from.data, from.bytes());  // For the border.
  HWY_DYNAMIC_DISPATCH(sharpen_image)(from, to, factor);
}

}  // namespace feedline
#endif
