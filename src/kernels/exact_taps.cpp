// Each operation on doubles is the one that the libraries do, in their order: a last bit can decide
// how a weight is rounded.
#include "kernels/exact_taps.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/arithmetic.h"

#define FEEDLINE_AVX512
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/exact_taps.cpp"
#include <hwy/foreach_target.h>

#include "kernels/filters-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace filters {

constexpr int kPillowsShift = 22;

/// From the C library's sine, as Pillow's is.
struct SineLanczos {
  static constexpr double kRadius = 3;
  static double sinc(double x) {
    return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
  }
  HWY_INLINE Vector operator()(Vector distances) const {
    std::array<double, kLanes> lanes;
    hn::StoreU(distances, Doubles(), lanes.data());
    for (double& x : lanes) x = x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0;
    return hn::LoadU(Doubles(), lanes.data());
  }
};

/// Makes the taps of one axis.
template <typename Kernel>
class ExactWeigher {
 public:
  ExactWeigher(const ExactTaps::Axis& axis, Kernel kernel, ExactTaps& taps)
      : axis_(axis),
        kernel_(kernel),
        taps_(taps),
        step_(static_cast<double>(axis.to - axis.from) / axis.output),
        squeeze_(1 / std::max(step_, 1.0)),
        radius_(Kernel::kRadius * std::max(step_, 1.0)),
        longest_(std::min<std::size_t>(static_cast<std::size_t>(2 * radius_) + 2, axis.input)),
        weights_(taps.unrounded.take(longest_ * kLanes)) {}

  /// Fills the shift, the stride, the weights and the runs, counted from the input's start.
  void run(int first, int count) {
    taps_.shift = axis_.has_16_bit_weights ? shift_for_16_bits() : kPillowsShift;
    taps_.stride = round_up(longest_, FilterTaps::kPadding);
    taps_.runs.resize(count);
    taps_.low.assign(count * taps_.stride, 0);
    taps_.high.assign(axis_.has_16_bit_weights ? 0 : taps_.low.size(), 0);
    for (int entry = 0; entry < count; entry += kLanes) {
      const Vector outputs = hn::Min(hn::Iota(Doubles(), first + entry), all(first + count - 1));
      const Runs runs = weigh(axis_.is_mirrored ? all(axis_.output - 1) - outputs : outputs);
      keep(runs, entry, std::min<int>(kLanes, count - entry));
    }
  }

 private:
  /// Leaves the weights of some outputs in `weights_`.
  HWY_INLINE Runs weigh(Vector outputs) {
    const Vector centres = all(axis_.from) + (outputs + all(0.5)) * all(step_);
    const Runs runs = Runs::around(centres, radius_, axis_.input);
    const Vector sums = runs.store_weights(weights_, [&](Vector samples) HWY_ATTR {
      return kernel_((samples - centres + all(0.5)) * all(squeeze_));
    });
    const Vector divisors = hn::IfThenElse(sums == all(0), all(1), sums);
    for (int tap = 0; tap < runs.longest; ++tap) {
      hn::Store(weights_at(tap) / divisors, Doubles(), weights_ + tap * kLanes);
    }
    return runs;
  }

  HWY_INLINE Vector weights_at(int tap) const {
    return hn::Load(Doubles(), weights_ + tap * kLanes);
  }

  /// As many bits as leave the axis's largest weight within an int16.
  int shift_for_16_bits() {
    Vector largest = all(0);
    for (int output = 0; output < axis_.output; output += kLanes) {
      const Runs runs = weigh(hn::Min(hn::Iota(Doubles(), output), all(axis_.output - 1)));
      for (int tap = 0; tap < runs.longest; ++tap) largest = hn::Max(largest, weights_at(tap));
    }
    const double weight = hn::GetLane(hn::MaxOfLanes(Doubles(), largest));
    int shift = 0;
    while (shift < kPillowsShift && weight * (2 << shift) + 0.5 < 1 << 15) ++shift;
    return shift;
  }

  /// Rounds the weights of the first `lanes` outputs, and keeps them from `entry` on.
  HWY_INLINE void keep(const Runs& runs, std::size_t entry, int lanes) {
    const bool is_mirrored = axis_.is_mirrored;
    const std::size_t stride = taps_.stride;
    std::int16_t* lows = &taps_.low[entry * stride];
    std::int16_t* highs = axis_.has_16_bit_weights ? nullptr : &taps_.high[entry * stride];
    for (int tap = 0; tap < runs.longest; ++tap) {
      const Numbers weights = lanes_of(round_to_ints(weights_at(tap) * all(1 << taps_.shift)));
      for (int lane = 0; lane < lanes; ++lane) {
        // The zeros past a run's end stay where they are.
        const int from_end = runs.counts[lane] - 1 - tap;
        const std::size_t at = lane * stride + (is_mirrored && from_end >= 0 ? from_end : tap);
        lows[at] = static_cast<std::int16_t>(weights[lane]);
        if (highs != nullptr) highs[at] = static_cast<std::int16_t>((weights[lane] + 0x8000) >> 16);
      }
    }
    for (int lane = 0; lane < lanes; ++lane) {
      const TapRun run = {runs.firsts[lane], runs.counts[lane]};
      taps_.runs[entry + lane] = {is_mirrored ? axis_.input - run.first - run.count : run.first,
                                  run.count};
    }
  }

  ExactTaps::Axis axis_;
  Kernel kernel_;
  ExactTaps& taps_;
  double step_;
  double squeeze_;
  double radius_;
  std::size_t longest_;
  double* weights_;  // [tap][lane].
};

}  // namespace filters

void weigh_exactly(const ExactTaps::Axis& axis, int first, int count, ExactTaps& taps) {
  const auto weigh = [&](auto kernel) HWY_ATTR {
    filters::ExactWeigher<decltype(kernel)>(axis, kernel, taps).run(first, count);
  };
  switch (axis.interpolation) {
    case Interpolation::kBicubic: return weigh(filters::Cubic{-0.5});
    case Interpolation::kLanczos: return weigh(filters::SineLanczos{});
    default: return weigh(filters::Triangle{});
  }
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(weigh_exactly);

void ExactTaps::compute(const Axis& axis, int first, int count) {
  is_identity = axis.input == axis.output && axis.from == 0 && axis.to == axis.input;
  begin = first;
  end = first + count;
  width = 1;
  if (is_identity) return;

  HWY_DYNAMIC_DISPATCH(weigh_exactly)(axis, first, count, *this);
  begin = runs.front().first;
  end = runs.back().first + runs.back().count;
  for (TapRun& run : runs) {
    run.first -= begin;
    width = std::max(width, run.count);
  }
}

}  // namespace feedline
#endif
