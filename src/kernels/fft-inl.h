// Stockham's Fourier transform, of one signal in each lane of a vector. No lane sees another, so
// the results are the same on every instruction set.
#if defined(FEEDLINE_FFT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FEEDLINE_FFT_INL_H
#undef FEEDLINE_FFT_INL_H
#else
#define FEEDLINE_FFT_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <utility>

#include "kernels/fft.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE::fft {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 8>;
using Vector = hn::Vec<Floats>;
inline constexpr std::ptrdiff_t kSignals = hn::MaxLanes(Floats());

struct Complex {
  Vector real;
  Vector imaginary;
};

/// In memory, each complex number is a vector of real parts, and then one of imaginary parts.
HWY_INLINE Complex load(const float* numbers, std::ptrdiff_t at) {
  return {hn::Load(Floats(), numbers + 2 * at * kSignals),
          hn::Load(Floats(), numbers + (2 * at + 1) * kSignals)};
}

HWY_INLINE void store(const Complex& z, float* numbers, std::ptrdiff_t at) {
  hn::Store(z.real, Floats(), numbers + 2 * at * kSignals);
  hn::Store(z.imaginary, Floats(), numbers + (2 * at + 1) * kSignals);
}

HWY_INLINE Complex plus(const Complex& a, const Complex& b) {
  return {hn::Add(a.real, b.real), hn::Add(a.imaginary, b.imaginary)};
}

HWY_INLINE Complex minus(const Complex& a, const Complex& b) {
  return {hn::Sub(a.real, b.real), hn::Sub(a.imaginary, b.imaginary)};
}

HWY_INLINE Complex plus_i_times(const Complex& a, const Complex& b) {
  return {hn::Sub(a.real, b.imaginary), hn::Add(a.imaginary, b.real)};
}

HWY_INLINE Complex minus_i_times(const Complex& a, const Complex& b) {
  return {hn::Add(a.real, b.imaginary), hn::Sub(a.imaginary, b.real)};
}

HWY_INLINE Complex times(const Complex& z, float factor) {
  const Vector all = hn::Set(Floats(), factor);
  return {hn::Mul(z.real, all), hn::Mul(z.imaginary, all)};
}

HWY_INLINE Complex times(const Complex& z, const std::array<float, 2>& root) {
  return plus_i_times(times(z, root[0]), times(z, root[1]));
}

/// A whole transform of 2, 4 or 5 numbers, in place.
template <int kRadix>
HWY_INLINE void butterfly(Complex (&z)[kRadix]) {
  if constexpr (kRadix == 2) {
    const Complex sum = plus(z[0], z[1]);
    z[1] = minus(z[0], z[1]);
    z[0] = sum;
  } else if constexpr (kRadix == 4) {
    const Complex even = plus(z[0], z[2]), even_gap = minus(z[0], z[2]);
    const Complex odd = plus(z[1], z[3]), odd_gap = minus(z[1], z[3]);
    z[0] = plus(even, odd);
    z[1] = minus_i_times(even_gap, odd_gap);
    z[2] = minus(even, odd);
    z[3] = plus_i_times(even_gap, odd_gap);
  } else {
    constexpr float kCos72 = 0.309016994F, kCos144 = -0.809016994F;
    constexpr float kSin72 = 0.951056516F, kSin144 = 0.587785252F;
    const Complex outer = plus(z[1], z[4]), outer_gap = minus(z[1], z[4]);
    const Complex inner = plus(z[2], z[3]), inner_gap = minus(z[2], z[3]);
    const Complex a = plus(z[0], plus(times(outer, kCos72), times(inner, kCos144)));
    const Complex b = plus(z[0], plus(times(outer, kCos144), times(inner, kCos72)));
    const Complex a_turn = plus(times(outer_gap, kSin72), times(inner_gap, kSin144));
    const Complex b_turn = minus(times(outer_gap, kSin144), times(inner_gap, kSin72));
    z[0] = plus(z[0], plus(outer, inner));
    z[1] = minus_i_times(a, a_turn);
    z[2] = minus_i_times(b, b_turn);
    z[3] = plus_i_times(b, b_turn);
    z[4] = plus_i_times(a, a_turn);
  }
}

/// Splits each of `runs` interleaved transforms into kRadix shorter ones.
template <int kRadix>
void split(const FftPlan& plan, std::ptrdiff_t runs, const float* from, float* to) {
  const std::ptrdiff_t spacing = plan.complex_size() / kRadix;
  const std::ptrdiff_t root_step = plan.size / plan.complex_size();
  const auto* const roots = plan.roots.data();
  for (std::ptrdiff_t first = 0; first < spacing; first += runs) {
    for (std::ptrdiff_t run = 0; run < runs; ++run) {
      Complex z[kRadix];
#pragma GCC unroll 5
      for (int n = 0; n < kRadix; ++n) z[n] = load(from, first + run + n * spacing);
      butterfly(z);
#pragma GCC unroll 5
      for (int k = 0; k < kRadix; ++k) {
        store(k == 0 || first == 0 ? z[k] : times(z[k], roots[first * k * root_step]), to,
              first * kRadix + k * runs + run);
      }
    }
  }
}

/// The same for any radix, by the transform's definition.
inline void split_slowly(const FftPlan& plan, std::ptrdiff_t radix, std::ptrdiff_t runs,
                         const float* from, float* to) {
  const std::ptrdiff_t spacing = plan.complex_size() / radix;
  const std::ptrdiff_t root_step = plan.size / plan.complex_size();
  for (std::ptrdiff_t at = 0; at < spacing; ++at) {
    const std::ptrdiff_t first = at - at % runs;
    for (std::ptrdiff_t k = 0; k < radix; ++k) {
      Complex sum = load(from, at);
      for (std::ptrdiff_t n = 1, turn = k; n < radix;
           ++n, turn += turn + k < radix ? k : k - radix) {
        sum =
            plus(sum, times(load(from, at + n * spacing), plan.roots[turn * spacing * root_step]));
      }
      store(times(sum, plan.roots[first * k * root_step]), to,
            first * radix + k * runs + at - first);
    }
  }
}

/// Takes complex_size() numbers in `numbers`, and as much room in `spare`. Returns one of the two,
/// with a vector of squared magnitudes for each of size / 2 + 1 frequencies. If the plan is packed,
/// those are four times too large.
inline float* power_spectrum(const FftPlan& plan, float* numbers, float* spare) {
  std::ptrdiff_t runs = 1;
  for (const int radix : plan.radices) {
    switch (radix) {
      case 2: split<2>(plan, runs, numbers, spare); break;
      case 4: split<4>(plan, runs, numbers, spare); break;
      case 5: split<5>(plan, runs, numbers, spare); break;
      default: split_slowly(plan, radix, runs, numbers, spare);
    }
    runs *= radix;
    std::swap(numbers, spare);
  }
  const auto keep = [spare](const Complex& z, std::ptrdiff_t k) HWY_ATTR {
    hn::Store(hn::Add(hn::Mul(z.real, z.real), hn::Mul(z.imaginary, z.imaginary)), Floats(),
              spare + k * kSignals);
  };
  const std::ptrdiff_t half = plan.size / 2;
  if (!plan.is_packed()) {
    for (std::ptrdiff_t k = 0; k <= half; ++k) keep(load(numbers, k), k);
    return spare;
  }
  for (std::ptrdiff_t k = 0; 2 * k <= half; ++k) {
    const Complex z = load(numbers, k);
    Complex mirror = load(numbers, k == 0 ? 0 : half - k);
    mirror.imaginary = hn::Neg(mirror.imaginary);
    const Complex even = plus(z, mirror);
    const Complex odd = times(minus(z, mirror), plan.roots[k]);
    keep(minus_i_times(even, odd), k);
    keep(plus_i_times(even, odd), half - k);
  }
  return spare;
}

}  // namespace feedline::HWY_NAMESPACE::fft
HWY_AFTER_NAMESPACE();

#endif
