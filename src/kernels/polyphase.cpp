#include "kernels/polyphase.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/arithmetic.h"
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/polyphase.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

/// Results that share their taps. Each is made of eight partial sums, whatever a vector holds.
template <int kResults>
HWY_INLINE void apply_taps(std::span<const float> taps, const float* inputs, std::int64_t down,
                           float* results, std::int64_t up) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::CappedTag<float, 8> d;
  std::array<std::array<float, 8>, kResults> parts;
  for (std::size_t part = 0; part < 8; part += hn::Lanes(d)) {
    hn::Vec<decltype(d)> sums[kResults];
    for (auto& sum : sums) sum = hn::Zero(d);
    for (std::size_t at = part; at < taps.size(); at += 8) {
      const auto weights = hn::LoadU(d, &taps[at]);
#pragma GCC unroll 8
      for (int n = 0; n < kResults; ++n) {
        sums[n] = hn::Add(sums[n], hn::Mul(weights, hn::LoadU(d, inputs + n * down + at)));
      }
    }
    for (int n = 0; n < kResults; ++n) hn::StoreU(sums[n], d, &parts[n][part]);
  }
  for (int n = 0; n < kResults; ++n) {
    const auto& [a, b, c, e, f, g, h, i] = parts[n];
    results[n * up] = ((a + f) + (c + h)) + ((b + g) + (e + i));
  }
}

void apply_phase(std::span<const float> taps, const float* inputs, std::int64_t down,
                 float* results, std::int64_t up, std::int64_t count) {
  std::int64_t n = 0;
  for (; n + 8 <= count; n += 8) apply_taps<8>(taps, inputs + n * down, down, results + n * up, up);
  for (; n < count; ++n) apply_taps<1>(taps, inputs + n * down, down, results + n * up, up);
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {
namespace {

// The filter is halfway down at this share of the highest frequency. Kaiser's formulas give the
// other two, for 96 dB over a tenth of that frequency.
constexpr double kSincCutoff = 0.95;
constexpr double kKaiserShape = 9.7;
constexpr double kSincReach = 63;

double bessel_i0(double x) {
  double sum = 1;
  for (double term = 1, k = 1; term > sum * 1e-12; sum += term, ++k) term *= x * x / (4 * k * k);
  return sum;
}

}  // namespace

HWY_EXPORT(apply_phase);

PolyphaseFilter::PolyphaseFilter(std::int64_t up, std::int64_t down) : up_(up), down_(down) {
  constexpr std::int64_t kLargestTable = 1 << 18;
  const double band = std::min(1.0, static_cast<double>(up) / static_cast<double>(down));
  reach_ = round_up<std::int64_t>(std::llround(std::ceil(kSincReach / band)), 4);
  phases_ =
      up * taps() <= kLargestTable ? up : std::min<std::int64_t>(up, std::llround(1024 * band) + 1);
  const double gain = kSincCutoff * band / bessel_i0(kKaiserShape);
  table_.reserve((phases_ + 1) * taps());
  for (std::int64_t phase = 0; phase <= phases_; ++phase) {
    for (std::int64_t tap = 1 - reach_; tap <= reach_; ++tap) {
      const double x = static_cast<double>(tap * phases_ - phase) / static_cast<double>(phases_);
      const double angle = std::numbers::pi * kSincCutoff * band * x;
      const double inside = 1 - (x * band / kSincReach) * (x * band / kSincReach);
      const double window = inside > 0 ? bessel_i0(kKaiserShape * std::sqrt(inside)) : 0;
      table_.push_back(
          static_cast<float>(gain * window * (angle == 0 ? 1 : std::sin(angle) / angle)));
    }
  }
}

void PolyphaseFilter::run(const float* inputs, std::int64_t first, std::span<float> results) const {
  // Results that are `up_` apart have the same taps. A block's inputs stay in the cache.
  const std::int64_t block = round_up<std::int64_t>(1024, 16 * up_);
  std::vector<float> blended(phases_ == up_ ? 0 : taps());
  for (std::int64_t start = 0; start < std::ssize(results); start += block) {
    const std::int64_t end = std::min(start + block, std::ssize(results));
    for (std::int64_t n = start; n < std::min(start + up_, end); ++n) {
      const std::int64_t place = (first + n) % up_ * down_ % up_ * phases_;
      std::span<const float> row = std::span(table_).subspan(place / up_ * taps(), taps());
      if (!blended.empty()) {
        const float share = static_cast<float>(place % up_) / static_cast<float>(up_);
        const float* next = row.data() + taps();
        for (std::size_t tap = 0; tap < row.size(); ++tap) {
          blended[tap] = row[tap] + share * (next[tap] - row[tap]);
        }
        row = blended;
      }
      HWY_DYNAMIC_DISPATCH(apply_phase)
      (row, inputs + (first_input(first + n) - first_input(first)), down_, &results[n], up_,
       divide_up(end - n, up_));
    }
  }
}

}  // namespace feedline
#endif
