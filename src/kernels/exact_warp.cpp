// Pillow filters in doubles and truncates. A pixel's channels are the lanes of one vector here, and
// each does Pillow's operations in Pillow's order.
#include "kernels/exact_warp.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/exact_warp.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace pillow_warp {

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<double, 4>;
using Ints = hn::Rebind<std::int32_t, Doubles>;
using Bytes = hn::Rebind<std::uint8_t, Doubles>;
using Vector = hn::Vec<Doubles>;

/// The value at `t` between the middle two of `kTaps` samples, which `at` gives.
template <int kTaps, typename At>
HWY_INLINE Vector interpolate(double t, At at) {
  // Shears and translations are whole along one axis, where the other terms add zero.
  if (kTaps == 1 || t == 0) return at((kTaps - 1) / 2);
  const Vector d = hn::Set(Doubles(), t);
  const Vector first = at(0);
  const Vector second = at(1);
  if constexpr (kTaps == 2) {
    return first + (second - first) * d;
  } else {
    const Vector third = at(2);
    const Vector fourth = at(3);
    const Vector fall = first - second;
    const Vector square = fall + fall + third - fourth;
    const Vector cube = second - first - third + fourth;
    return second + d * (third - first + d * (square + d * cube));
  }
}

/// (x, y) is inside the image. It may write a few bytes past the pixel.
template <int kTaps>
HWY_INLINE void sample(Pixels from, double x, double y, std::uint8_t* to) {
  constexpr double kToCentre = kTaps == 1 ? 0 : 0.5;
  const double left = std::floor(x - kToCentre);
  const double top = std::floor(y - kToCentre);
  std::array<const std::uint8_t*, kTaps> rows;
  std::array<std::ptrdiff_t, kTaps> columns;
#pragma GCC unroll 4
  for (int tap = 0; tap < kTaps; ++tap) {
    const int offset = tap - (kTaps - 1) / 2;
    const int row = std::clamp(static_cast<int>(top) + offset, 0, from.size.height - 1);
    const std::ptrdiff_t column =
        std::clamp(static_cast<int>(left) + offset, 0, from.size.width - 1);
    rows[tap] = from.data + row * from.row_bytes();
    columns[tap] = column * from.channels;
  }
  for (int channel = 0; channel < from.channels; channel += hn::MaxLanes(Doubles())) {
    const Vector value = interpolate<kTaps>(y - kToCentre - top, [&](int row) HWY_ATTR {
      return interpolate<kTaps>(x - kToCentre - left, [&](int column) HWY_ATTR {
        const auto levels = hn::LoadU(Bytes(), rows[row] + columns[column] + channel);
        return hn::PromoteTo(Doubles(), hn::PromoteTo(Ints(), levels));
      });
    });
    hn::StoreU(hn::DemoteTo(Bytes(), hn::DemoteTo(Ints(), value)), Bytes(), to + channel);
  }
}

template <int kTaps>
HWY_FLATTEN void sample_all(Pixels from, const Warp warp, std::uint8_t* to) {
  const Matrix& m = warp.to_input;
  const bool is_affine = m[6] == 0 && m[7] == 0;
  const std::array<std::uint8_t, 4> fill = {warp.fill[0], warp.fill[1], warp.fill[2]};
  for (int row = 0; row < warp.size.height; ++row) {
    for (int column = 0; column < warp.size.width; ++column, to += from.channels) {
      double x = m[0] * (column + 0.5) + m[1] * (row + 0.5) + m[2];
      double y = m[3] * (column + 0.5) + m[4] * (row + 0.5) + m[5];
      if (!is_affine) {
        const double depth = m[6] * (column + 0.5) + m[7] * (row + 0.5) + 1;
        x /= depth;
        y /= depth;
      }
      if (x >= 0 && x < from.size.width && y >= 0 && y < from.size.height) {
        sample<kTaps>(from, x, y, to);
      } else {
        std::memcpy(to, fill.data(), fill.size());
      }
    }
  }
}

}  // namespace pillow_warp

void sample_as_pillow(Pixels from, const Warp& warp, std::uint8_t* to) {
  if (warp.interpolation == Interpolation::kNearest) {
    return pillow_warp::sample_all<1>(from, warp, to);
  }
  if (warp.interpolation == Interpolation::kBilinear) {
    return pillow_warp::sample_all<2>(from, warp, to);
  }
  pillow_warp::sample_all<4>(from, warp, to);
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {
namespace {

/// `source(row, column)` gives the row and column of the input that a result shows.
template <typename Source>
void pick_pixels(Pixels from, const Warp& warp, std::uint8_t* to, Source source) {
  const std::array<std::uint8_t, 4> fill = {warp.fill[0], warp.fill[1], warp.fill[2]};
  const Size size = warp.size;
  for (int row = 0; row < size.height; ++row) {
    for (int column = 0; column < size.width; ++column, to += from.channels) {
      const auto [y, x] = source(row, column);
      const bool is_inside = y >= 0 && y < from.size.height && x >= 0 && x < from.size.width;
      std::memcpy(to,
                  is_inside ? from.data + y * from.row_bytes() + x * from.channels : fill.data(),
                  fill.size());
    }
  }
}

/// Pillow adds up the steps along each axis of a map that only scales and translates.
std::vector<std::int64_t> scaled_sources(int count, double scale, double offset) {
  std::vector<std::int64_t> sources(count);
  double place = offset + scale * 0.5;
  for (std::int64_t& source : sources) {
    source = place < 0 ? -1 : static_cast<std::int64_t>(place);
    place += scale;
  }
  return sources;
}

std::int64_t with_16_fractional_bits(double number) {
  return static_cast<std::int64_t>(std::floor(number * 65536 + 0.5));
}

}  // namespace

HWY_EXPORT(sample_as_pillow);

void warp_as_pillow(Pixels from, const Warp& warp, Pixels to) {
  const Matrix& m = warp.to_input;
  if (warp.interpolation != Interpolation::kNearest || m[6] != 0 || m[7] != 0) {
    return HWY_DYNAMIC_DISPATCH(sample_as_pillow)(from, warp, to.data);
  }
  if (m[1] == 0 && m[3] == 0) {
    const std::vector<std::int64_t> rows = scaled_sources(warp.size.height, m[4], m[5]);
    const std::vector<std::int64_t> columns = scaled_sources(warp.size.width, m[0], m[2]);
    return pick_pixels(from, warp, to.data,
                       [&](int row, int column) { return std::pair(rows[row], columns[column]); });
  }
  const auto axis = [&](int first) {
    return
        [across = with_16_fractional_bits(m[first]), down = with_16_fractional_bits(m[first + 1]),
         start = with_16_fractional_bits(m[first + 2] + m[first] * 0.5 + m[first + 1] * 0.5)](
            int row, int column) { return (start + down * row + across * column) >> 16; };
  };
  pick_pixels(from, warp, to.data, [x = axis(0), y = axis(3)](int row, int column) {
    return std::pair(y(row, column), x(row, column));
  });
}

}  // namespace feedline
#endif
