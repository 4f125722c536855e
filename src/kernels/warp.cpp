// The result is made in runs along its rows, in three steps: locate each pixel's source, copy the
// bytes around it into planes of words, and blend those. Only the copy knows about edges, and it is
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
using Doubles = hn::CappedTag<double, 4>;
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

template <typename T>
HWY_INLINE void store_narrowed(hn::Vec<Doubles> values, T* to) {
  const hn::Rebind<T, Doubles> narrow;
  hn::StoreU(hn::DemoteTo(narrow, values), narrow, to);
}

/// The mask of the places that lie in [0, width) and [0, height). NaN does not.
HWY_INLINE auto within(hn::Vec<Doubles> x, hn::Vec<Doubles> y, int width, int height) {
  const Doubles d;
  return hn::And(hn::And(x >= hn::Zero(d), x < hn::Set(d, width)),
                 hn::And(y >= hn::Zero(d), y < hn::Set(d, height)));
}

template <int kTaps>
void locate(Matrix m, Size input, Run run, Sources& sources) {
  const Doubles d;
  const auto all = [d](double value) HWY_ATTR { return hn::Set(d, value); };
  const double v = run.row + 0.5;
  const bool affine = m[6] == 0 && m[7] == 0 && m[8] == 1;
  const auto x_start = all(m[1] * v + m[2]);
  const auto y_start = all(m[4] * v + m[5]);
  const auto w_start = all(m[7] * v + m[8]);
  auto u = hn::Iota(d, 0.5) + all(run.column);
  for (int i = 0; i < run.length; i += hn::Lanes(d), u += all(hn::Lanes(d))) {
    auto x = all(m[0]) * u + x_start;
    auto y = all(m[3]) * u + y_start;
    if (!affine) {
      const auto w = all(m[6]) * u + w_start;
      x /= w;
      y /= w;
    }
    const auto inside = within(x, y, input.width, input.height);
    auto position = hn::Floor(y) * all(input.width) + hn::Floor(x);
    if constexpr (kTaps > 1) {
      x = hn::IfThenElseZero(inside, x - all(0.5));
      y = hn::IfThenElseZero(inside, y - all(0.5));
      constexpr int kTapsBefore = kTaps / 2 - 1;
      const auto left = hn::Floor(x) - all(kTapsBefore);
      const auto top = hn::Floor(y) - all(kTapsBefore);
      store_narrowed(left, &sources.left[i]);
      store_narrowed(top, &sources.top[i]);
      store_narrowed(x - hn::Floor(x), &sources.across[i]);
      store_narrowed(y - hn::Floor(y), &sources.down[i]);
      // Copying whole words reads up to two bytes past the last tap.
      const auto clear = within(left, top, input.width - kTaps - 1, input.height - kTaps + 1);
      position = hn::IfThenElse(clear, top * all(input.width) + left, all(kAtEdge));
    }
    store_narrowed(hn::IfThenElse(inside, position, all(kOutside)), &sources.position[i]);
  }
}

template <int kChannels>
void warp_nearest(Pixels from, const Warp& warp, std::uint8_t* to) {
  Sources sources;
  for_each_run(warp.size, [&](Run run) HWY_ATTR {
    locate<1>(warp.to_input, from.size, run, sources);
    // Copies, since a byte that is written might be any of the originals.
    const std::uint8_t* const image = from.data;
    const std::uint8_t* const fill = warp.fill.data();
    std::uint8_t* const line = to;
#pragma GCC unroll 4
    for (int i = 0; i < run.length; ++i) {
      const std::ptrdiff_t at = sources.position[i];
      std::memcpy(line + i * kChannels, at < 0 ? fill : image + at * kChannels, kChannels);
    }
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
    for (int i = 0; i < length; ++i) {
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
#pragma GCC unroll 3
      for (int channel = 0; channel < kChannels; ++channel) {
        auto sum = hn::Set(d, 0.5F);
#pragma GCC unroll 4
        for (int row = 0; row < kTaps; ++row) {
          auto line = across[0] * level(row, channel, i);
#pragma GCC unroll 4
          for (int tap = 1; tap < kTaps; ++tap) {
            line += across[tap] * level(row, tap * kChannels + channel, i);
          }
          sum += down[row] * line;
        }
        hn::StoreU(hn::DemoteTo(bytes, hn::ConvertTo(Words(), sum)), bytes, levels[channel] + i);
      }
    }
  }

 private:
  using Weights = std::array<hn::Vec<Floats>, kTaps>;
  static constexpr int kWords = (kTaps * kChannels + 3) / 4;  // In a row of taps.
  static constexpr int kBytes = 4 * kWords;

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

  HWY_INLINE hn::Vec<Floats> level(int row, int byte, int i) const {
    const auto word = hn::LoadU(Words(), &words_[row][byte / 4][i]);
    return hn::ConvertTo(Floats(), hn::ShiftRightSame(word, byte % 4 * 8) & hn::Set(Words(), 255));
  }

  HWY_INLINE void copy(const std::uint8_t* first, std::size_t row_bytes, int i) {
    for (int row = 0; row < kTaps; ++row) {
      for (int word = 0; word < kWords; ++word) {
        std::memcpy(&words_[row][word][i], first + row * row_bytes + 4 * word, 4);
      }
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
  std::array<std::array<Lane<std::int32_t>, kWords>, kTaps> words_ = {};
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
