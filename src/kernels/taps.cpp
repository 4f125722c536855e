#include "kernels/taps.h"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <numbers>

#include "core/arithmetic.h"

#define FEEDLINE_AVX512
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/taps.cpp"
#include <hwy/foreach_target.h>

#include "kernels/filters-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace filters {

/// sinc(x) * sinc(x / 3). Both come from one series, which is faster than the library's sine and
/// the same on every machine.
struct Lanczos {
  static constexpr double kRadius = 3;
  /// Of sin(t) / t in powers of t squared, the highest first. It is within 1e-10 up to pi.
  static constexpr std::array<double, 11> kSeries = [] {
    std::array<double, 11> series = {};
    double term = 1;
    for (int power = 1; power <= 11; ++power) {
      series[11 - power] = term;
      term /= -(2 * power) * (2 * power + 1);
    }
    return series;
  }();

  HWY_INLINE Vector operator()(Vector x) const {
    const Vector square = x * x * all(std::numbers::pi * std::numbers::pi / 9);
    Vector wide = all(0);
    for (const double term : kSeries) wide = wide * square + all(term);
    // sin(3t) = 3 sin(t) - 4 sin(t)^3.
    return hn::IfThenElseZero(hn::Abs(x) < all(kRadius),
                              wide * wide * (all(1) - all(4.0 / 3) * wide * wide * square));
  }
};

/// PyTorch repeats the edge sample where Pillow drops the taps beyond it. Returns the new sums.
template <typename Kernel>
HWY_INLINE Vector repeat_edges(Kernel kernel, int input, Vector centres, const Runs& runs,
                               Vector sums, double* weights) {
  for (int beyond = 1; beyond <= Kernel::kRadius; ++beyond) {
    const Vector before = kernel(all(0.5 - beyond) - centres);
    const Vector after = kernel(all(input - 0.5 + beyond) - centres);
    hn::Store(hn::Load(Doubles(), weights) + before, Doubles(), weights);
    for (int tap = 0; tap < runs.longest; ++tap) {
      const Vector if_last = hn::IfThenElseZero(all(tap + 1) == runs.count, after);
      hn::Store(hn::Load(Doubles(), weights + tap * kLanes) + if_last, Doubles(),
                weights + tap * kLanes);
    }
    sums += before + after;
  }
  return sums;
}

template <typename Kernel>
void weigh_with(Kernel kernel, const Scaling& scaling, std::span<const int> wanted,
                Taps::Table& table) {
  // No weight exceeds 1.5 / stretch, so kBaseShift bits, and one more for each doubling of the
  // stretch, fit an int16. The cap keeps a sum over 8-bit samples within an int32.
  constexpr int kMaxShift = 22;
  const double step = (scaling.input - scaling.head - scaling.tail) / scaling.output;
  const double stretch = scaling.filter.antialias ? std::max(step, 1.0) : 1.0;
  const double squeeze = 1 / stretch;
  const double radius = Kernel::kRadius * stretch;
  const auto spanned = static_cast<unsigned>(std::min<double>(stretch, scaling.input));
  const int doublings = static_cast<int>(std::bit_width(spanned)) - 1;
  const std::size_t longest =
      std::min<std::size_t>(static_cast<std::size_t>(2 * radius) + 2, scaling.input);
  table.reset(wanted.size(), longest, std::min(Taps::Table::kBaseShift + doublings, kMaxShift));
  const std::size_t stride = table.stride;
  double* unrounded = table.unrounded.take(longest * kLanes);

  for (std::size_t entry = 0; entry < wanted.size(); entry += kLanes) {
    const std::size_t lanes = std::min(kLanes, wanted.size() - entry);
    Numbers padded = {};
    if (lanes < kLanes) std::copy_n(&wanted[entry], lanes, padded.begin());
    const std::int32_t* outputs = lanes < kLanes ? padded.data() : &wanted[entry];
    const Vector numbers = hn::PromoteTo(Doubles(), hn::LoadU(Ints(), outputs));
    const auto is_wanted = numbers > all(kFill);
    const Vector centres = all(scaling.head) + (hn::Max(numbers, all(0)) + all(0.5)) * all(step);
    const Runs runs = Runs::around(centres, radius, scaling.input);
    Vector sums = runs.store_weights(unrounded, [&](Vector samples) HWY_ATTR {
      return kernel((samples + all(0.5) - centres) * all(squeeze));
    });
    if (!scaling.filter.antialias) {
      sums = repeat_edges(kernel, scaling.input, centres, runs, sums, unrounded);
    }

    const Vector to_fixed = hn::IfThenElseZero(is_wanted, all(1 << table.shift) / sums);
    for (int tap = 0; tap < runs.longest; ++tap) {
      const Numbers weights =
          lanes_of(round_to_ints(hn::Load(Doubles(), unrounded + tap * kLanes) * to_fixed));
      std::int16_t* column = &table.weights[entry * stride + tap];
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        column[lane * stride] = static_cast<std::int16_t>(weights[lane]);
      }
    }
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      if (outputs[lane] != kFill) table.runs[entry + lane] = {runs.firsts[lane], runs.counts[lane]};
    }
  }
}

}  // namespace filters

void weigh_taps(const Scaling& scaling, std::span<const int> wanted, Taps::Table& table) {
  if (scaling.filter.interpolation == Interpolation::kBilinear) {
    filters::weigh_with(filters::Triangle{}, scaling, wanted, table);
  } else if (scaling.filter.interpolation == Interpolation::kLanczos) {
    filters::weigh_with(filters::Lanczos{}, scaling, wanted, table);
  } else {
    // Pillow's constant with antialiasing, and PyTorch's without.
    const filters::Cubic cubic = {scaling.filter.antialias ? -0.5 : -0.75};
    filters::weigh_with(cubic, scaling, wanted, table);
  }
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(weigh_taps);

void Taps::Table::reset(std::size_t entries, std::size_t longest_run, int fractional_bits) {
  shift = fractional_bits;
  stride = round_up(longest_run, FilterTaps::kPadding);
  runs.assign(entries, {0, 0});
  weights.assign(entries * stride, 0);
}

void Taps::compute(const Scaling& scaling, std::span<const int> wanted) {
  if (scaling.is_identity() || scaling.filter.interpolation == Interpolation::kNearest) {
    pick_nearest(scaling, wanted);
  } else {
    HWY_DYNAMIC_DISPATCH(weigh_taps)(scaling, wanted, table_);
  }
  find_bounds();
}

void Taps::pick_nearest(const Scaling& scaling, std::span<const int> wanted) {
  table_.reset(wanted.size(), 1, Table::kBaseShift);

  int least = INT_MAX;
  int most = kFill;
  for (const int output : wanted) {
    if (output != kFill) least = std::min(least, output);
    most = std::max(most, output);
  }
  // Pillow adds up the steps, and the rounding of that sum decides ties.
  const double step = static_cast<double>(scaling.input) / scaling.output;
  double centre = step / 2;
  nearest_.clear();
  for (int output = 0; output <= most; ++output, centre += step) {
    if (output >= least) nearest_.push_back(std::min(static_cast<int>(centre), scaling.input - 1));
  }

  for (std::size_t entry = 0; entry < wanted.size(); ++entry) {
    if (wanted[entry] == kFill) continue;
    table_.runs[entry] = {nearest_[wanted[entry] - least], 1};
    table_.weights[entry * table_.stride] = 1 << table_.shift;
  }
}

void Taps::find_bounds() {
  int begin = INT_MAX;
  int end = 0;
  int width = 0;
  for (const Run& run : table_.runs) {
    begin = std::min(begin, run.count == 0 ? INT_MAX : run.first);
    end = std::max(end, run.first + run.count);
    width = std::max(width, run.count);
  }
  begin = std::min(begin, end);
  for (Run& run : table_.runs) run.first = run.count == 0 ? 0 : run.first - begin;
  begin_ = begin;
  end_ = end;
  width_ = width;
}

}  // namespace feedline
#endif
