// Each operation on doubles is the one that the libraries do, in their order: a last bit can decide
// how a weight is rounded.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/arithmetic.h"
#include "kernels/exact_filter.h"
#include "kernels/filters.h"

namespace feedline {
namespace {

constexpr int kPillowsShift = 22;

/// From the C library's sine, as Pillow's is.
struct SineLanczos {
  static constexpr double kRadius = 3;
  static double sinc(double x) {
    return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
  }
  double operator()(double x) const { return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0; }
};

/// Fills `runs`, counted from the input's start, and `unrounded`.
template <typename Kernel>
void weigh_exactly(const ExactTaps::Axis& axis, int first, int count, Kernel kernel,
                   ExactTaps& taps) {
  const double step = static_cast<double>(axis.to - axis.from) / axis.output;
  const double stretch = std::max(step, 1.0);
  const double squeeze = 1 / stretch;
  const double radius = Kernel::kRadius * stretch;
  // A dot product reads whole vectors.
  taps.stride = round_up(static_cast<std::size_t>(2 * radius) + 2, std::size_t{8});
  taps.runs.resize(count);
  taps.unrounded.assign(count * taps.stride, 0);
  for (int entry = 0; entry < count; ++entry) {
    const double centre = axis.from + (first + entry + 0.5) * step;
    const int start = std::max(round_to_int(centre - radius), 0);
    const int length = std::min(round_to_int(centre + radius), axis.input) - start;
    double* weights = &taps.unrounded[entry * taps.stride];
    double sum = 0;
    for (int tap = 0; tap < length; ++tap) {
      sum += weights[tap] = kernel((start + tap - centre + 0.5) * squeeze);
    }
    for (int tap = 0; tap < length && sum != 0; ++tap) weights[tap] /= sum;
    taps.runs[entry] = {start, length};
  }
}

void mirror_taps(int input, ExactTaps& taps) {
  std::reverse(taps.runs.begin(), taps.runs.end());
  std::reverse(taps.unrounded.begin(), taps.unrounded.end());
  auto weights = taps.unrounded.begin();
  for (ExactTaps::Run& run : taps.runs) {
    run.first = input - run.first - run.count;
    const auto end = weights + static_cast<std::ptrdiff_t>(taps.stride);
    std::rotate(weights, end - run.count, end);
    weights = end;
  }
}

/// As many bits as leave the axis's largest weight within an int16.
int shift_for_16_bits(const std::vector<double>& weights) {
  const double largest = *std::max_element(weights.begin(), weights.end());
  int shift = 0;
  while (shift < kPillowsShift && round_to_int(largest * (2 << shift)) < 1 << 15) ++shift;
  return shift;
}

}  // namespace

void ExactTaps::compute(const Axis& axis, int first, int count) {
  is_identity = axis.input == axis.output && axis.from == 0 && axis.to == axis.input;
  begin = first;
  end = first + count;
  width = 1;
  if (is_identity) return;

  const auto weigh = [&](int from, int number) {
    switch (axis.interpolation) {
      case Interpolation::kBicubic: return weigh_exactly(axis, from, number, Cubic{-0.5}, *this);
      case Interpolation::kLanczos: return weigh_exactly(axis, from, number, SineLanczos{}, *this);
      default: return weigh_exactly(axis, from, number, Triangle{}, *this);
    }
  };
  shift = kPillowsShift;
  if (axis.has_16_bit_weights) {
    weigh(0, axis.output);
    shift = shift_for_16_bits(unrounded);
  }
  if (!axis.has_16_bit_weights || count < axis.output) {
    weigh(axis.is_mirrored ? axis.output - first - count : first, count);
  }
  if (axis.is_mirrored) mirror_taps(axis.input, *this);

  begin = runs.front().first;
  end = runs.back().first + runs.back().count;
  weights.assign(unrounded.size(), 0);
  for (std::size_t entry = 0; entry < runs.size(); ++entry) {
    Run& run = runs[entry];
    run.first -= begin;
    width = std::max(width, run.count);
    for (std::size_t at = entry * stride; at < entry * stride + run.count; ++at) {
      weights[at] = round_to_int(unrounded[at] * (1 << shift));
    }
  }
}

}  // namespace feedline
