// A warp's bilinear and bicubic filters. Included once for each instruction set.
#if defined(FEEDLINE_KERNELS_WARP_NEIGHBOURS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FEEDLINE_KERNELS_WARP_NEIGHBOURS_INL_H
#undef FEEDLINE_KERNELS_WARP_NEIGHBOURS_INL_H
#else
#define FEEDLINE_KERNELS_WARP_NEIGHBOURS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/planes.h"
#include "feedline/scene.h"
#include "kernels/warp_sources-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE::warping {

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

}  // namespace feedline::HWY_NAMESPACE::warping
HWY_AFTER_NAMESPACE();

#endif
