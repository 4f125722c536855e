// Where each pixel of a warp's result comes from. Included once for each instruction set.
#if defined(FEEDLINE_KERNELS_WARP_SOURCES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FEEDLINE_KERNELS_WARP_SOURCES_INL_H
#undef FEEDLINE_KERNELS_WARP_SOURCES_INL_H
#else
#define FEEDLINE_KERNELS_WARP_SOURCES_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>

#include "feedline/view.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE::warping {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;
using Words = hn::RebindToSigned<Floats>;

constexpr int kLongestRun = 256;
constexpr std::int32_t kOutside = -1;
constexpr std::int32_t kAtEdge = -2;

/// One value for each pixel of a run. Vectors may pass the run's end, but never the array's.
template <typename T>
using PerPixel = std::array<T, kLongestRun>;

struct Run {
  int row, column, length;
};

struct Sources {
  /// Of the first tap, as row * width + column; or kOutside, or kAtEdge.
  PerPixel<std::int32_t> position = {};
  // These are not set for nearest.
  PerPixel<std::int32_t> left = {}, top = {};  ///< Of the first tap.
  PerPixel<float> across = {}, down = {};      ///< The distance past the tap before the source.
};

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

}  // namespace feedline::HWY_NAMESPACE::warping
HWY_AFTER_NAMESPACE();

#endif
