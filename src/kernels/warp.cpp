// The result is made in runs along its rows, in three steps: locate each pixel's source, copy the
// bytes around it side by side, and blend those. Only the copy knows about edges, and it is
// scalar: NEON has no gather, and x86's is no faster than plain loads.
//
// Each lane does the same IEEE operations in the same order, none of them fused, so no bit depends
// on the instruction set. The filters and the treatment of edges are Pillow's.
#include "kernels/warp.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/interleave.h"
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/warp.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 8>;
using Words = hn::RebindToSigned<Floats>;

constexpr int kLongestRun = 256;
constexpr std::int32_t kOutside = -1;
constexpr std::int32_t kAtEdge = -2;

/// One value for each pixel of a run. Vectors may pass the run's end, but never the array's.
template <typename T>
using Lane = std::array<T, kLongestRun>;

struct Run {
  int row, column, length;
};

struct Sources {
  /// Of the first tap, as row * width + column; or kOutside, or kAtEdge.
  Lane<std::int32_t> position = {};
  // These are not set for nearest.
  Lane<std::int32_t> left = {}, top = {};  ///< Of the first tap.
  Lane<float> across = {}, down = {};      ///< The distance past the tap before the source.
};

template <typename Visit>
HWY_INLINE void for_each_run(Size size, Visit visit) {
  for (int row = 0; row < size.height; ++row) {
    for (int column = 0; column < size.width; column += kLongestRun) {
      visit(Run{row, column, std::min(kLongestRun, size.width - column)});
    }
  }
}

/// The mask of the places that lie in [0, width) and [0, height). NaN does not.
template <typename D>
HWY_INLINE auto within(D d, hn::Vec<D> x, hn::Vec<D> y, int width, int height) {
  const auto before = hn::Or(x < hn::Zero(d), y < hn::Zero(d));
  return hn::AndNot(before, hn::And(x < hn::Set(d, width), y < hn::Set(d, height)));
}

/// Places are floats, as in torchvision and OpenCV: good to a thousandth of a pixel in a large
/// photograph.
template <int kTaps>
void locate(const Matrix& m, Size input, Run run, Sources& sources) {
  const Floats d;
  const Words whole;
  const auto all = [d](double value) HWY_ATTR { return hn::Set(d, static_cast<float>(value)); };
  const bool affine = m[6] == 0 && m[7] == 0 && m[8] == 1;
  const double u = run.column + 0.5;
  const double v = run.row + 0.5;
  const std::array steps = {all(m[0]), all(m[3]), all(m[6])};
  const std::array starts = {all(m[0] * u + m[1] * v + m[2]), all(m[3] * u + m[4] * v + m[5]),
                             all(m[6] * u + m[7] * v + m[8])};
  auto along = hn::Iota(d, 0);
  for (int i = 0; i < run.length; i += hn::Lanes(d), along += all(hn::Lanes(d))) {
    auto x = starts[0] + along * steps[0];
    auto y = starts[1] + along * steps[1];
    if (!affine) {
      const auto w = starts[2] + along * steps[2];
      x /= w;
      y /= w;
    }
    const auto inside = within(d, x, y, input.width, input.height);
    x = hn::IfThenElseZero(inside, x);
    y = hn::IfThenElseZero(inside, y);
    hn::Vec<Words> position;
    if constexpr (kTaps == 1) {
      position = hn::ConvertTo(whole, y) * hn::Set(whole, input.width) + hn::ConvertTo(whole, x);
    } else {
      // The next pixel whose centre lies past the place.
      const auto right = hn::ConvertTo(whole, x + all(0.5));
      const auto below = hn::ConvertTo(whole, y + all(0.5));
      hn::StoreU(x + all(0.5) - hn::ConvertTo(d, right), d, &sources.across[i]);
      hn::StoreU(y + all(0.5) - hn::ConvertTo(d, below), d, &sources.down[i]);
      const auto left = right - hn::Set(whole, kTaps / 2);
      const auto top = below - hn::Set(whole, kTaps / 2);
      hn::StoreU(left, whole, &sources.left[i]);
      hn::StoreU(top, whole, &sources.top[i]);
      // Copying whole words reads up to two bytes past the last tap.
      const auto clear =
          within(whole, left, top, input.width - kTaps - 1, input.height - kTaps + 1);
      position =
          hn::IfThenElse(clear, top * hn::Set(whole, input.width) + left, hn::Set(whole, kAtEdge));
    }
    position = hn::IfThenElse(hn::RebindMask(whole, inside), position, hn::Set(whole, kOutside));
    hn::StoreU(position, whole, &sources.position[i]);
  }
}

template <int kChannels>
void copy_nearest(Pixels from, Color fill, const Sources& sources, int length, std::uint8_t* to) {
  // An RGB pixel moves fastest as a word, with a byte of the next: so not the last of either side.
  constexpr std::size_t kMoved = kChannels == 3 ? 4 : 1;
  const std::uint32_t last = from.size.height * from.size.width - 1;
  const auto copy_exactly = [&](std::ptrdiff_t i) {
    const std::ptrdiff_t at = sources.position[i];
    std::memcpy(to + i * kChannels, at < 0 ? fill.data() : from.data + at * kChannels, kChannels);
  };
#pragma GCC unroll 4
  for (std::ptrdiff_t i = 0; i < length - 1; ++i) {
    const std::size_t at = static_cast<std::uint32_t>(sources.position[i]);
    if (HWY_LIKELY(at < last)) {
      std::memcpy(to + i * kChannels, from.data + at * kChannels, kMoved);
    } else {
      copy_exactly(i);
    }
  }
  copy_exactly(length - 1);
}

template <int kChannels>
void warp_nearest(Pixels from, const Warp& warp, std::uint8_t* to) {
  Sources sources;
  for_each_run(warp.size, [&](Run run) HWY_ATTR {
    locate<1>(warp.to_input, from.size, run, sources);
    copy_nearest<kChannels>(from, warp.fill, sources, run.length, to);
    to += run.length * kChannels;
  });
}

/// The kTaps by kTaps pixels around each source of a run.
template <int kChannels, int kTaps>
class Neighbours {
 public:
  explicit Neighbours(Color fill) {
    for (int byte = 0; byte < kBytes; ++byte) fill_[byte] = fill[byte % kChannels];
  }

  void collect(Pixels from, const Sources& sources, int length) {
#pragma GCC unroll 4
    for (std::ptrdiff_t i = 0; i < length; ++i) {
      const std::ptrdiff_t at = sources.position[i];
      if (HWY_LIKELY(at >= 0)) {
        copy(from.data + at * kChannels, from.row_bytes(), i);
      } else if (at == kOutside) {
        copy(fill_.data(), 0, i);
      } else {
        copy_clamped(from, sources.left[i], sources.top[i], i);
      }
    }
  }

  void blend(const Sources& sources, int length, Planes<std::uint8_t> levels) const {
    const Floats d;
    const hn::Rebind<std::uint8_t, Floats> bytes;
    for (int i = 0; i < length; i += hn::Lanes(d)) {
      const Weights across = weights(hn::LoadU(d, &sources.across[i]));
      const Weights down = weights(hn::LoadU(d, &sources.down[i]));
      std::array<hn::Vec<Floats>, kChannels> sums;
      sums.fill(hn::Set(d, 0.5F));
#pragma GCC unroll 4
      for (int row = 0; row < kTaps; ++row) {
        const TapRow taps = load(row, i);
#pragma GCC unroll 3
        for (int channel = 0; channel < kChannels; ++channel) {
          auto line = across[0] * level(taps, channel);
#pragma GCC unroll 4
          for (int tap = 1; tap < kTaps; ++tap) {
            line += across[tap] * level(taps, tap * kChannels + channel);
          }
          sums[channel] += down[row] * line;
        }
      }
      for (int channel = 0; channel < kChannels; ++channel) {
        const auto rounded = hn::DemoteTo(bytes, hn::ConvertTo(Words(), sums[channel]));
        hn::StoreU(rounded, bytes, levels[channel] + i);
      }
    }
  }

 private:
  using Weights = std::array<hn::Vec<Floats>, kTaps>;
  static constexpr int kWords = (kTaps * kChannels + 3) / 4;  // In a row of taps.
  static constexpr int kBytes = 4 * kWords;
  using TapRow = std::array<hn::Vec<Words>, kWords>;

  static HWY_INLINE Weights weights(hn::Vec<Floats> t) {
    const auto s = hn::Set(Floats(), 1) - t;
    if constexpr (kTaps == 2) {
      return {s, t};
    } else {
      // Keys' cubic with a = -1, which Pillow warps with, though it resizes with -0.5.
      const auto before = t * s * s;
      const auto after = t * s * t;
      return {hn::Neg(before), s + before, t + after, hn::Neg(after)};
    }
  }

  HWY_INLINE TapRow load(int row, int i) const {
    const std::int32_t* first = &words_[row][i * kWords];
    TapRow taps;
    if constexpr (kWords == 1) taps[0] = hn::LoadU(Words(), first);
    if constexpr (kWords == 2) hn::LoadInterleaved2(Words(), first, taps[0], taps[1]);
    if constexpr (kWords == 3) hn::LoadInterleaved3(Words(), first, taps[0], taps[1], taps[2]);
    return taps;
  }

  static HWY_INLINE hn::Vec<Floats> level(const TapRow& taps, int byte) {
    const auto shifted = hn::ShiftRightSame(taps[byte / 4], byte % 4 * 8);
    return hn::ConvertTo(Floats(), shifted & hn::Set(Words(), 255));
  }

  HWY_INLINE void copy(const std::uint8_t* first, std::size_t row_bytes, std::ptrdiff_t i) {
    for (int row = 0; row < kTaps; ++row) {
      std::memcpy(&words_[row][i * kWords], first + row * row_bytes, kBytes);
    }
  }

  HWY_NOINLINE void copy_clamped(Pixels from, int left, int top, int i) {
    std::array<std::uint8_t, kTaps* kBytes> patch = {};
    for (int row = 0; row < kTaps; ++row) {
      const std::uint8_t* line =
          from.data + std::clamp(top + row, 0, from.size.height - 1) * from.row_bytes();
      for (int tap = 0; tap < kTaps; ++tap) {
        const std::size_t column = std::clamp(left + tap, 0, from.size.width - 1);
        std::memcpy(&patch[row * kBytes + tap * kChannels], line + column * kChannels, kChannels);
      }
    }
    copy(patch.data(), kBytes, i);
  }

  std::array<std::uint8_t, kBytes> fill_;
  std::array<std::array<std::int32_t, kLongestRun * kWords>, kTaps> words_ = {};
};

template <int kChannels, int kTaps>
void warp_filtered(Pixels from, const Warp& warp, std::uint8_t* to) {
  Sources sources;
  Neighbours<kChannels, kTaps> neighbours(warp.fill);
  std::array<std::uint8_t, kChannels * kLongestRun> levels;
  const Planes<std::uint8_t> planes = {levels.data(), kLongestRun, kChannels};
  for_each_run(warp.size, [&](Run run) HWY_ATTR {
    locate<kTaps>(warp.to_input, from.size, run, sources);
    neighbours.collect(from, sources, run.length);
    neighbours.blend(sources, run.length, planes);
    merge_pixels(planes, run.length, to);
    to += run.length * kChannels;
  });
}

template <int kChannels>
void warp_channels(Pixels from, const Warp& warp, std::uint8_t* to) {
  switch (warp.interpolation) {
    case Interpolation::kNearest: return warp_nearest<kChannels>(from, warp, to);
    case Interpolation::kBilinear: return warp_filtered<kChannels, 2>(from, warp, to);
    case Interpolation::kBicubic: return warp_filtered<kChannels, 4>(from, warp, to);
  }
}

}  // namespace

void warp_image(Pixels from, const Warp& warp, std::uint8_t* to) {
  if (from.channels == 1) return warp_channels<1>(from, warp, to);
  warp_channels<3>(from, warp, to);
}

void find_nearest(Size input, const Warp& warp, std::int32_t* nearest) {
  Sources sources;
  for_each_run(warp.size, [&](Run run) HWY_ATTR {
    locate<1>(warp.to_input, input, run, sources);
    nearest = std::copy_n(sources.position.data(), run.length, nearest);
  });
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(warp_image);
HWY_EXPORT(find_nearest);

void warp_pixels(Pixels from, const Warp& warp, Pixels to) {
  HWY_DYNAMIC_DISPATCH(warp_image)(from, warp, to.data);
}

void warp_positions(Size input, const Warp& warp, std::span<std::int32_t> nearest) {
  HWY_DYNAMIC_DISPATCH(find_nearest)(input, warp, nearest.data());
}

}  // namespace feedline
#endif
