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

constexpr int kRun = 64;

/// Where a run of the result's pixels come from. Finding that apart from the filtering keeps each
/// loop's chain of dependent operations short.
struct Places {
  std::array<double, kRun> across;  ///< How far past the sample at `left`.
  std::array<double, kRun> down;
  std::array<std::int32_t, kRun> left;  ///< kOutside for the fill.
  std::array<std::int32_t, kRun> top;
};
constexpr std::int32_t kOutside = -2;

template <int kTaps>
HWY_INLINE void locate(const Matrix& m, Size input, int row, int first, Places& places) {
  const auto all = [](double number) HWY_ATTR { return hn::Set(Doubles(), number); };
  const auto form = [&](int at, Vector column, double offset) HWY_ATTR {
    return all(m[at]) * column + all(m[at + 1] * (row + 0.5)) + all(offset);
  };
  for (int at = 0; at < kRun; at += hn::MaxLanes(Doubles())) {
    const Vector column = hn::Iota(Doubles(), first + at + 0.5);
    Vector x = form(0, column, m[2]);
    Vector y = form(3, column, m[5]);
    if (m[6] != 0 || m[7] != 0) {
      x = x / form(6, column, 1);
      y = y / form(6, column, 1);
    }
    const auto is_inside = hn::And(hn::And(x >= all(0), x < all(input.width)),
                                   hn::And(y >= all(0), y < all(input.height)));
    x = hn::IfThenElse(is_inside, x - all(kTaps == 1 ? 0 : 0.5), all(kOutside));
    y = hn::IfThenElseZero(is_inside, y - all(kTaps == 1 ? 0 : 0.5));
    hn::StoreU(x - hn::Floor(x), Doubles(), &places.across[at]);
    hn::StoreU(y - hn::Floor(y), Doubles(), &places.down[at]);
    hn::StoreU(hn::DemoteTo(Ints(), hn::Floor(x)), Ints(), &places.left[at]);
    hn::StoreU(hn::DemoteTo(Ints(), hn::Floor(y)), Ints(), &places.top[at]);
  }
}

/// `pixel(row, column)` gives each tap's address. It may write a few bytes past the pixel.
template <int kChannels, int kTaps, typename Pixel>
HWY_INLINE void filter(double across, double down, Pixel pixel, std::uint8_t* to) {
  for (int channel = 0; channel < kChannels; channel += hn::MaxLanes(Doubles())) {
    const Vector value = interpolate<kTaps>(down, [&](int row) HWY_ATTR {
      return interpolate<kTaps>(across, [&](int column) HWY_ATTR {
        const auto levels = hn::LoadU(Bytes(), pixel(row, column) + channel);
        return hn::PromoteTo(Doubles(), hn::PromoteTo(Ints(), levels));
      });
    });
    hn::StoreU(hn::DemoteTo(Bytes(), hn::DemoteTo(Ints(), value)), Bytes(), to + channel);
  }
}

template <int kChannels, int kTaps>
HWY_FLATTEN void sample_all(const Pixels from, const Warp warp, std::uint8_t* HWY_RESTRICT to) {
  const std::ptrdiff_t stride = std::ptrdiff_t{from.size.width} * kChannels;
  const std::array<std::uint8_t, 4> fill = {warp.fill[0], warp.fill[1], warp.fill[2]};
  Places places;
  for (int row = 0; row < warp.size.height; ++row) {
    for (int first = 0; first < warp.size.width; first += kRun) {
      locate<kTaps>(warp.to_input, from.size, row, first, places);
      for (int at = 0; at < std::min(kRun, warp.size.width - first); ++at, to += kChannels) {
        const std::ptrdiff_t left = places.left[at] - (kTaps - 1) / 2;
        const std::ptrdiff_t top = places.top[at] - (kTaps - 1) / 2;
        if (left >= 0 && left + kTaps <= from.size.width && top >= 0 &&
            top + kTaps <= from.size.height) {
          const std::uint8_t* corner = from.data + top * stride + left * kChannels;
          const auto inner = [&](int y, int x) { return corner + y * stride + x * kChannels; };
          filter<kChannels, kTaps>(places.across[at], places.down[at], inner, to);
        } else if (places.left[at] == kOutside) {
          std::memcpy(to, fill.data(), fill.size());
        } else {
          const auto clamped = [&](int y, int x) {
            return from.data +
                   std::clamp<std::ptrdiff_t>(top + y, 0, from.size.height - 1) * stride +
                   std::clamp<std::ptrdiff_t>(left + x, 0, from.size.width - 1) * kChannels;
          };
          filter<kChannels, kTaps>(places.across[at], places.down[at], clamped, to);
        }
      }
    }
  }
}

template <int kChannels>
void sample_channels(Pixels from, const Warp& warp, std::uint8_t* to) {
  if (warp.interpolation == Interpolation::kNearest)
    return sample_all<kChannels, 1>(from, warp, to);
  if (warp.interpolation == Interpolation::kBilinear)
    return sample_all<kChannels, 2>(from, warp, to);
  sample_all<kChannels, 4>(from, warp, to);
}

}  // namespace pillow_warp

void sample_as_pillow(Pixels from, const Warp& warp, std::uint8_t* to) {
  if (from.channels == 1) return pillow_warp::sample_channels<1>(from, warp, to);
  pillow_warp::sample_channels<3>(from, warp, to);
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
