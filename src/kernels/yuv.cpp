// Samples of any depth are first brought to 15 bits. A product with a weight, less its low 16 bits,
// then counts sixteenths of a level.
#include "kernels/yuv.h"

#include <cmath>

#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/yuv.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

// The compiler vectorises these plain loops for each target.
template <typename Sample, int kShift>
HWY_INLINE void widen_as(const Sample* HWY_RESTRICT from, int count, int depth,
                         std::int16_t* HWY_RESTRICT to) {
  const auto scale = static_cast<std::uint16_t>(1U << (16 - depth));
  for (int x = 0; x < count; ++x) {
    const auto wide = static_cast<std::int16_t>(static_cast<std::uint16_t>(from[x] * scale) >> 1U);
    for (int copy = 0; copy < (1 << kShift); ++copy) to[(x << kShift) + copy] = wide;
  }
}

/// Writes each of `count` samples 2^shift times.
void widen_samples(const std::byte* from, int count, int depth, int shift, std::int16_t* to) {
  const auto widen = [&]<typename Sample>(const Sample* samples) HWY_ATTR {
    if (shift == 0) return widen_as<Sample, 0>(samples, count, depth, to);
    if (shift == 1) return widen_as<Sample, 1>(samples, count, depth, to);
    widen_as<Sample, 2>(samples, count, depth, to);
  };
  if (depth == 8) return widen(reinterpret_cast<const std::uint8_t*>(from));
  widen(reinterpret_cast<const std::uint16_t*>(from));
}

/// Without `are_mixed`, each line is one of the colours.
void weigh_planes(const std::array<const std::int16_t*, 3>& lines, int count, bool are_mixed,
                  const FrameReader::Weights& weights, const Planes<std::uint8_t>& rgb) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<std::int16_t> d;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  // Half a level rounds, and one sixteenth more makes up for the products' truncation.
  const auto half = hn::Set(d, 9);
  for (std::size_t x = 0; x < static_cast<std::size_t>(count); x += hn::Lanes(d)) {
    const auto term = [&](int plane, std::int16_t weight) HWY_ATTR {
      const auto centred = hn::Sub(hn::LoadU(d, lines[plane] + x), hn::Set(d, weights.zero[plane]));
      return hn::MulHigh(centred, hn::Set(d, weight));
    };
    const auto store = [&](int channel, auto sixteenths) HWY_ATTR {
      const auto level = hn::ShiftRight<4>(hn::Add(sixteenths, half));
      hn::StoreU(hn::DemoteTo(bytes, level), bytes, rgb[channel] + x);
    };
    if (!are_mixed) {
      for (int channel = 0; channel < 3; ++channel) store(channel, term(channel, weights.luma));
      continue;
    }
    const auto luma = term(0, weights.luma);
    store(0, hn::Add(luma, term(2, weights.red_by_v)));
    store(1, hn::Add(luma, hn::Add(term(1, weights.green_by_u), term(2, weights.green_by_v))));
    store(2, hn::Add(luma, term(1, weights.blue_by_u)));
  }
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(widen_samples);
HWY_EXPORT(weigh_planes);

void FrameReader::open(const VideoFrame& frame) {
  frame_ = &frame;
  const auto fixed = [](double weight) {
    return static_cast<std::int16_t>(std::lround(weight * (1 << 13)));
  };
  // At full range the greatest sample is white, which is not 255 shifted.
  const double whole = std::ldexp(255.0, frame.depth - 8) / ((1 << frame.depth) - 1);
  const double luma = frame.is_full_range ? whole : 255.0 / 219;
  const double chroma = frame.is_full_range ? whole : 255.0 / 224;
  const double red = 2 * (1 - frame.red_share) * chroma;
  const double blue = 2 * (1 - frame.blue_share) * chroma;
  const double green_share = 1 - frame.red_share - frame.blue_share;
  const std::int16_t black = frame.is_full_range ? 0 : 16 << 7;
  const std::int16_t grey = frame.model == VideoFrame::Model::kYuv ? 128 << 7 : 0;
  weights_ = {.zero = {black, grey, grey},
              .luma = fixed(luma),
              .red_by_v = fixed(red),
              .green_by_u = fixed(-blue * frame.blue_share / green_share),
              .green_by_v = fixed(-red * frame.red_share / green_share),
              .blue_by_u = fixed(blue)};
}

void FrameReader::start(Rect region) {
  rest_ = region;
  chroma_row_ = -1;
  const std::size_t stride = round_up(region.width + 2 * kLineSlack, kLineSlack);
  lines_ = {memory_.take(3 * stride), static_cast<std::ptrdiff_t>(stride), 3};
}

void FrameReader::widen_line(int plane, int y, int shift_x) {
  const int first = rest_.left >> shift_x;
  const int last = (rest_.left + rest_.width - 1) >> shift_x;
  const std::byte* line = frame_->planes[plane] + y * frame_->strides[plane];
  HWY_DYNAMIC_DISPATCH(widen_samples)
  (line + std::ptrdiff_t{first} * (frame_->depth > 8 ? 2 : 1), last - first + 1, frame_->depth,
   shift_x, lines_[plane]);
}

void FrameReader::read_row(Planes<std::uint8_t> row) {
  const VideoFrame& frame = *frame_;
  const int y = rest_.top++;
  widen_line(0, y, 0);
  std::array<const std::int16_t*, 3> lines = {lines_[0], lines_[0], lines_[0]};
  for (int plane = 1; plane < 3 && frame.model != VideoFrame::Model::kGray; ++plane) {
    if (chroma_row_ != y >> frame.shift_y) widen_line(plane, y >> frame.shift_y, frame.shift_x);
    lines[plane] = lines_[plane] + rest_.left % (1 << frame.shift_x);
  }
  chroma_row_ = y >> frame.shift_y;
  HWY_DYNAMIC_DISPATCH(weigh_planes)
  (lines, rest_.width, frame.model == VideoFrame::Model::kYuv, weights_, row);
}

}  // namespace feedline
#endif
