#include "kernels/interleave.h"

#include <algorithm>
#include <cstring>

#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/interleave.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Wide = hn::CappedTag<std::uint8_t, 32>;
using Narrow = hn::CappedTag<std::uint8_t, 16>;
using Single = hn::CappedTag<std::uint8_t, 1>;

// In both loops the last vector overlaps the one before it, so `count` must fill at least one.
template <typename D>
void split_with(D d, const std::uint8_t* packed, std::size_t count, Planes<std::uint8_t> planes) {
  for (std::size_t next = 0; next < count; next += hn::Lanes(d)) {
    const std::size_t x = std::min(next, count - hn::Lanes(d));
    hn::Vec<D> red;
    hn::Vec<D> green;
    hn::Vec<D> blue;
    hn::LoadInterleaved3(d, packed + x * 3, red, green, blue);
    hn::StoreU(red, d, planes[0] + x);
    hn::StoreU(green, d, planes[1] + x);
    hn::StoreU(blue, d, planes[2] + x);
  }
}

template <typename D>
void merge_with(D d, Planes<const std::uint8_t> planes, std::size_t count, std::uint8_t* packed) {
  for (std::size_t next = 0; next < count; next += hn::Lanes(d)) {
    const std::size_t x = std::min(next, count - hn::Lanes(d));
    hn::StoreInterleaved3(hn::LoadU(d, planes[0] + x), hn::LoadU(d, planes[1] + x),
                          hn::LoadU(d, planes[2] + x), d, packed + x * 3);
  }
}

void split_rgb(const std::uint8_t* packed, std::size_t count, Planes<std::uint8_t> planes) {
  if (count < hn::Lanes(Narrow())) return split_with(Single(), packed, count, planes);
  if (count < hn::Lanes(Wide())) return split_with(Narrow(), packed, count, planes);
  split_with(Wide(), packed, count, planes);
}

void merge_rgb(Planes<const std::uint8_t> planes, std::size_t count, std::uint8_t* packed) {
  if (count < hn::Lanes(Wide())) return merge_with(Single(), planes, count, packed);
  merge_with(Wide(), planes, count, packed);
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(split_rgb);
HWY_EXPORT(merge_rgb);

void split_pixels(const std::uint8_t* packed, std::size_t count, Planes<std::uint8_t> planes) {
  if (planes.channels == 1) {
    std::memcpy(planes[0], packed, count);
  } else {
    HWY_DYNAMIC_DISPATCH(split_rgb)(packed, count, planes);
  }
}

void merge_pixels(Planes<const std::uint8_t> planes, std::size_t count, std::uint8_t* packed) {
  if (planes.channels == 1) {
    std::memcpy(packed, planes[0], count);
  } else {
    HWY_DYNAMIC_DISPATCH(merge_rgb)(planes, count, packed);
  }
}

}  // namespace feedline
#endif
