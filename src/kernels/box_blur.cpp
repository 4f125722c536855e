// Each row takes its three passes across, and enters a chain of three rings of 16-bit lines, one
// for each pass down. A row is read before it is written, so this works in place, and within the
// cache. That adds up every tap, so wide boxes take a running sum instead.
#include "kernels/box_blur.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/arithmetic.h"
#include "core/planes.h"
#include "core/scratch.h"

#define FEEDLINE_AVX512
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/box_blur.cpp"
#include <hwy/foreach_target.h>

#include "kernels/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace boxes {

constexpr int kPasses = 3;

using Line = std::uint16_t*;
using Words = hn::RebindToUnsigned<Wide>;

HWY_INLINE void put(hn::Vec<Words> levels, std::uint16_t* at) {
  hn::StoreU(levels, Words(), at);
}

HWY_INLINE void put(hn::Vec<Words> levels, std::uint8_t* at) {
  store_levels(hn::BitCast(Wide(), levels), Wide(), at);
}

/// `taps` has a line for each pixel of the box, in order. kTaps is their number, or 0 if that is
/// known only at run time. The 32-bit sum is worked out in halves, with a carry between them.
template <int kTaps, typename T>
HWY_INLINE void weigh(const Line* HWY_RESTRICT taps, BoxFilter box, std::size_t count,
                      T* HWY_RESTRICT output) {
  const Words d;
  const int last = kTaps > 0 ? kTaps - 1 : 2 * box.radius + 2;
  const auto inner_high = hn::Set(d, box.inner >> 16U);
  const auto inner_low = hn::Set(d, box.inner & 0xffffU);
  const auto outer_high = hn::Set(d, box.outer >> 16U);
  const auto outer_low = hn::Set(d, box.outer & 0xffffU);
  for (std::size_t x = 0; x < count; x += kLanes) {
    const auto outer = hn::Add(hn::LoadU(d, taps[0] + x), hn::LoadU(d, taps[last] + x));
    auto inner = hn::LoadU(d, taps[1] + x);
    for (int tap = 2; tap < last; ++tap) inner = hn::Add(inner, hn::LoadU(d, taps[tap] + x));

    const auto low = hn::Mul(inner, inner_low);
    const auto carries = hn::Lt(hn::Add(low, hn::Mul(outer, outer_low)), low);
    auto high = hn::Add(hn::Mul(inner, inner_high), hn::MulHigh(inner, inner_low));
    high = hn::Add(high, hn::Add(hn::Mul(outer, outer_high), hn::MulHigh(outer, outer_low)));
    high = hn::Add(high, hn::Sub(hn::Set(d, 128), hn::VecFromMask(d, carries)));
    put(hn::ShiftRight<8>(high), output + x);
  }
}

template <typename T>
void filter(const Line* taps, BoxFilter box, std::size_t count, T* output) {
  if (box.radius == 0) return weigh<3>(taps, box, count, output);
  if (box.radius == 1) return weigh<5>(taps, box, count, output);
  weigh<0>(taps, box, count, output);
}

class Blur {
 public:
  Blur(Pixels pixels, BoxFilter across, BoxFilter down)
      : pixels_(pixels),
        across_(across),
        down_(down),
        count_(pixels.row_bytes()),
        ring_size_(std::min(2 * down.radius + 3, pixels.size.height)),
        taps_(2 * std::max(across.radius, down.radius) + 3) {
    const auto margin = round_up<std::size_t>((across.radius + 1) * pixels.channels, kLanes);
    stride_ = round_up(count_, kLanes) + 2 * margin;
    lines_ = memory_.take((2 + kPasses * ring_size_) * stride_) + margin;
  }

  void run() {
    std::vector<std::uint8_t> result(stride_);
    for (int row = 0; row < pixels_.size.height; ++row) {
      filter_down<kPasses - 1>(row, result.data());
      std::memcpy(pixels_.data + row * count_, result.data(), count_);
    }
  }

 private:
  Line in_ring(int pass, int row) const {
    return lines_ + (2 + pass * ring_size_ + row % ring_size_) * stride_;
  }

  /// One row of a pass's result. It first makes those rows of the pass's input that are missing.
  template <int kPass, typename T>
  void filter_down(int row, T* output) {
    const int reach = down_.radius + 1;
    const int bottom = pixels_.size.height - 1;
    for (int& next = rows_made_[kPass]; next <= std::min(row + reach, bottom); ++next) {
      if constexpr (kPass == 0) {
        filter_across(next, in_ring(kPass, next));
      } else {
        filter_down<kPass - 1>(next, in_ring(kPass, next));
      }
    }
    for (int tap = 0; tap <= 2 * reach; ++tap) {
      taps_[tap] = in_ring(kPass, std::clamp(row - reach + tap, 0, bottom));
    }
    filter(taps_.data(), down_, count_, output);
  }

  void filter_across(int row, Line output) {
    const std::uint8_t* levels = pixels_.data + row * count_;
    Line first = lines_;
    Line second = lines_ + stride_;
    std::size_t x = 0;
    for (; x + kLanes <= count_; x += kLanes) put(load_levels(Words(), levels + x), first + x);
    for (; x < count_; ++x) first[x] = levels[x];
    filter_line(first, second);
    filter_line(second, first);
    filter_line(first, output);
  }

  void filter_line(Line input, Line output) {
    const std::ptrdiff_t step = pixels_.channels;
    const int reach = across_.radius + 1;
    Line end = input + count_;
    for (std::ptrdiff_t x = 0; x < reach * step; ++x) {
      input[-1 - x] = input[step - 1 - x];
      end[x] = end[x - step];
    }
    for (int tap = 0; tap <= 2 * reach; ++tap) taps_[tap] = input + (tap - reach) * step;
    filter(taps_.data(), across_, count_, output);
  }

  Pixels pixels_;
  BoxFilter across_;
  BoxFilter down_;
  std::size_t count_;
  int ring_size_;
  std::vector<Line> taps_;
  std::array<int, kPasses> rows_made_ = {};
  Scratch<std::uint16_t> memory_;
  Line lines_;  // Two for the passes across, and then the rings.
  std::size_t stride_;
};

/// All the passes over the `length` levels that lie `step` apart.
void slide(std::uint8_t* levels, int length, std::size_t step, BoxFilter box,
           std::vector<std::uint8_t>& copy) {
  copy.resize(length);
  const auto at = [&](int x) -> std::uint32_t { return copy[std::clamp(x, 0, length - 1)]; };
  for (int pass = 0; pass < kPasses; ++pass) {
    for (int x = 0; x < length; ++x) copy[x] = levels[x * step];
    std::uint32_t inner = 0;
    for (int x = -box.radius; x <= box.radius; ++x) inner += at(x);
    for (int x = 0; x < length; ++x) {
      const std::uint32_t next = at(x + box.radius + 1);
      const std::uint32_t outer = at(x - box.radius - 1) + next;
      levels[x * step] = (inner * box.inner + outer * box.outer + (1U << 23U)) >> 24U;
      inner += next - at(x - box.radius);
    }
  }
}

}  // namespace boxes

void blur_with_boxes(Pixels pixels, BoxFilter across, BoxFilter down) {
  constexpr int kWidestAdded = 64;  // Its sum fits a lane, and a running sum is as fast beyond.
  if (std::max(across.radius, down.radius) <= kWidestAdded) {
    return boxes::Blur(pixels, across, down).run();
  }
  const auto [height, width] = pixels.size;
  std::vector<std::uint8_t> copy;
  for (int row = 0; row < height; ++row) {
    for (int c = 0; c < pixels.channels; ++c) {
      boxes::slide(pixels.data + row * pixels.row_bytes() + c, width, pixels.channels, across,
                   copy);
    }
  }
  for (std::size_t x = 0; x < pixels.row_bytes(); ++x) {
    boxes::slide(pixels.data + x, height, pixels.row_bytes(), down, copy);
  }
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(blur_with_boxes);

// Gwosdek et al.'s extended box. Each step has Pillow's precision, since the last bit can matter.
BoxFilter box_for_gaussian(float sigma) {
  const float variance = sigma * sigma / 3;
  const auto width = static_cast<float>(std::sqrt(12.0 * variance + 1));
  const auto whole = static_cast<float>(std::floor((width - 1.0) / 2));
  const float fraction = (2 * whole + 1) * (whole * (whole + 1) - 3 * variance) /
                         (6 * (variance - (whole + 1) * (whole + 1)));
  const float radius = whole + fraction;

  constexpr std::uint32_t kOne = 1U << 24U;
  const auto inner = static_cast<std::uint32_t>(kOne / (radius * 2 + 1));
  const auto pixels = static_cast<int>(radius);
  return {pixels, inner, (kOne - (2 * pixels + 1) * inner) / 2};
}

void box_blur(Pixels pixels, BoxFilter across, BoxFilter down) {
  HWY_DYNAMIC_DISPATCH(blur_with_boxes)(pixels, across, down);
}

}  // namespace feedline
#endif
