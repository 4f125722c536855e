#include "kernels/taps.h"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cmath>
#include <numbers>

#include "core/arithmetic.h"
#include "kernels/filters.h"

namespace feedline {
namespace {

// No weight exceeds 1.5 / stretch, so this many bits, and one more for each doubling of the
// stretch, fit an int16. The cap keeps a sum over 8-bit samples within an int32.
constexpr int kBaseShift = 14;
constexpr int kMaxShift = 22;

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

  double operator()(double x) const {
    if (std::abs(x) >= kRadius) return 0;
    const double square = x * x * (std::numbers::pi * std::numbers::pi / 9);
    double wide = 0;
    for (const double term : kSeries) wide = wide * square + term;
    // sin(3t) = 3 sin(t) - 4 sin(t)^3.
    return wide * wide * (1 - 4.0 / 3 * wide * wide * square);
  }
};

}  // namespace

void Taps::compute(const Scaling& scaling, std::span<const int> wanted) {
  runs_.assign(wanted.size(), {0, 0});
  if (scaling.is_identity() || scaling.filter.interpolation == Interpolation::kNearest) {
    pick_nearest(scaling, wanted);
  } else if (scaling.filter.interpolation == Interpolation::kBilinear) {
    weigh(scaling, wanted, Triangle{});
  } else if (scaling.filter.interpolation == Interpolation::kLanczos) {
    weigh(scaling, wanted, Lanczos{});
  } else {
    // Pillow's constant with antialiasing, and PyTorch's without.
    weigh(scaling, wanted, Cubic{scaling.filter.antialias ? -0.5 : -0.75});
  }
  find_bounds();
}

void Taps::pick_nearest(const Scaling& scaling, std::span<const int> wanted) {
  shift_ = kBaseShift;
  stride_ = 2;
  weights_.assign(wanted.size() * stride_, 0);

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
    runs_[entry] = {nearest_[wanted[entry] - least], 1};
    weights_[entry * stride_] = 1 << kBaseShift;
  }
}

template <typename Kernel>
void Taps::weigh(const Scaling& scaling, std::span<const int> wanted, Kernel kernel) {
  const double step = (scaling.input - scaling.head - scaling.tail) / scaling.output;
  const bool antialias = scaling.filter.antialias;
  const double stretch = antialias ? std::max(step, 1.0) : 1.0;
  const double squeeze = 1 / stretch;
  const double radius = Kernel::kRadius * stretch;
  const int doublings = static_cast<int>(std::bit_width(static_cast<unsigned>(stretch))) - 1;
  shift_ = std::min(kBaseShift + doublings, kMaxShift);
  stride_ = round_up(static_cast<std::size_t>(2 * radius) + 2, std::size_t{2});
  weights_.assign(wanted.size() * stride_, 0);
  exact_.resize(stride_);

  for (std::size_t entry = 0; entry < wanted.size(); ++entry) {
    if (wanted[entry] == kFill) continue;
    const double centre = scaling.head + (wanted[entry] + 0.5) * step;
    const int first = std::max(round_to_int(centre - radius), 0);
    const int count = std::min(round_to_int(centre + radius), scaling.input) - first;
    double sum = 0;
    for (int tap = 0; tap < count; ++tap) {
      sum += exact_[tap] = kernel((first + tap + 0.5 - centre) * squeeze);
    }
    if (!antialias) {
      // PyTorch repeats the edge sample where Pillow drops the taps beyond it.
      for (int beyond = 1; beyond <= Kernel::kRadius; ++beyond) {
        const double before = kernel(0.5 - beyond - centre);
        const double after = kernel(scaling.input - 0.5 + beyond - centre);
        exact_[0] += before;
        exact_[count - 1] += after;
        sum += before + after;
      }
    }
    const double to_fixed = (1 << shift_) / sum;
    for (int tap = 0; tap < count; ++tap) {
      weights_[entry * stride_ + tap] =
          static_cast<std::int16_t>(round_to_int(exact_[tap] * to_fixed));
    }
    runs_[entry] = {first, count};
  }
}

void Taps::find_bounds() {
  begin_ = INT_MAX;
  end_ = 0;
  width_ = 0;
  for (const Run& run : runs_) {
    if (run.count == 0) continue;
    begin_ = std::min(begin_, run.first);
    end_ = std::max(end_, run.first + run.count);
    width_ = std::max(width_, run.count);
  }
  begin_ = std::min(begin_, end_);
  for (Run& run : runs_) run.first = run.count == 0 ? 0 : run.first - begin_;
}

}  // namespace feedline
