// The resizing filters, evaluated in doubles for a vector of outputs at a time. Included once for
// each instruction set.
#if defined(FEEDLINE_KERNELS_FILTERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FEEDLINE_KERNELS_FILTERS_INL_H
#undef FEEDLINE_KERNELS_FILTERS_INL_H
#else
#define FEEDLINE_KERNELS_FILTERS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE::filters {

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<double, 8>;
using Ints = hn::Rebind<std::int32_t, Doubles>;
using Vector = hn::Vec<Doubles>;
constexpr std::size_t kLanes = hn::MaxLanes(Doubles());
using Numbers = std::array<std::int32_t, kLanes>;

HWY_INLINE Vector all(double number) {
  return hn::Set(Doubles(), number);
}

/// Halves go away from zero.
HWY_INLINE hn::Vec<Ints> round_to_ints(Vector values) {
  return hn::DemoteTo(Ints(), values + hn::CopySignToAbs(all(0.5), values));
}

HWY_INLINE Numbers lanes_of(hn::Vec<Ints> vector) {
  Numbers numbers;
  hn::StoreU(vector, Ints(), numbers.data());
  return numbers;
}

// The filters' shapes, as functions of the distance from their centre.

struct Triangle {
  static constexpr double kRadius = 1;
  HWY_INLINE Vector operator()(Vector x) const { return hn::Max(all(0), all(1) - hn::Abs(x)); }
};

/// Keys' cubic convolution.
struct Cubic {
  static constexpr double kRadius = 2;
  double a;
  HWY_INLINE Vector operator()(Vector distance) const {
    const Vector x = hn::Abs(distance);
    const Vector inner = (all(a + 2) * x - all(a + 3)) * x * x + all(1);
    const Vector outer = (((x - all(5)) * x + all(8)) * x - all(4)) * all(a);
    return hn::IfThenElse(x < all(1), inner, hn::IfThenElseZero(x < all(2), outer));
  }
};

/// The input samples within `radius` of each of a vector of centres.
struct Runs {
  static HWY_INLINE Runs around(Vector centres, double radius, int input) {
    const auto start = hn::Max(round_to_ints(centres - all(radius)), hn::Zero(Ints()));
    const auto end = hn::Min(round_to_ints(centres + all(radius)), hn::Set(Ints(), input));
    const Numbers counts = lanes_of(end - start);
    return {hn::PromoteTo(Doubles(), start), hn::PromoteTo(Doubles(), end - start), lanes_of(start),
            counts, *std::max_element(counts.begin(), counts.end())};
  }

  /// Stores a vector for each of the longest run's taps: `weigh(samples)`, or zero past a run's
  /// end. Returns their sums.
  template <typename Weigh>
  HWY_INLINE Vector store_weights(double* weights, const Weigh& weigh) const {
    Vector sums = all(0);
    for (int tap = 0; tap < longest; ++tap) {
      const Vector some = hn::IfThenElseZero(all(tap) < count, weigh(first + all(tap)));
      hn::Store(some, Doubles(), weights + tap * kLanes);
      sums += some;
    }
    return sums;
  }

  Vector first;
  Vector count;
  Numbers firsts;  ///< The same two, for scalar code.
  Numbers counts;
  int longest;
};

}  // namespace feedline::HWY_NAMESPACE::filters
HWY_AFTER_NAMESPACE();

#endif
