// Pillow filters in doubles and truncates. Neighbouring pixels are the lanes of one vector here,
// and each does Pillow's operations in Pillow's order, wherever they are not exact.
#include "kernels/exact_warp.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

#include "kernels/interleave.h"

#define FEEDLINE_AVX512
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/exact_warp.cpp"
#include <hwy/foreach_target.h>

#include "kernels/fixed_point-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace pillow_warp {

using Doubles = hn::CappedTag<double, 8>;
using Longs = hn::Rebind<std::int64_t, Doubles>;
using Ints = hn::Rebind<std::int32_t, Doubles>;
using Vector = hn::Vec<Doubles>;
constexpr int kLanes = hn::MaxLanes(Doubles());

HWY_INLINE Vector all(double number) {
  return hn::Set(Doubles(), number);
}

/// Doubles near this are 1 apart, so a small whole number that is added to it becomes its low bits.
constexpr double kBias = 0x1.8p52;

constexpr int kRun = 128;
using Values = std::array<double, kRun>;

HWY_INLINE Vector load(const Values& values, int at) {
  return hn::Load(Doubles(), &values[at]);
}

/// Where a run of the result's pixels come from.
struct alignas(64) Places {
  /// How far the place is past the sample before it, or -1 if it is outside the input.
  Values across;
  Values down;
  std::array<std::int64_t, kRun> corner;  ///< The first tap's first byte.
};

/// `from` has a border of kTaps / 2 pixels.
template <int kTaps>
HWY_INLINE void locate(const Matrix& m, Pixels from, int row, int first, int count,
                       Places& places) {
  constexpr int kBorder = kTaps / 2;
  const auto form = [&](int at, Vector column, double offset) HWY_ATTR {
    return all(m[at]) * column + all(m[at + 1] * (row + 0.5)) + all(offset);
  };
  const auto within = [](Vector place, int side) HWY_ATTR {
    return hn::And(place >= all(0), place < all(side - 2 * kBorder));
  };
  const auto stride = static_cast<double>(from.row_bytes());
  // The border is one pixel wider than the taps reach back.
  const double origin = kTaps == 1 ? 0 : stride + from.channels;
  Vector column = hn::Iota(Doubles(), first + 0.5);
  for (int at = 0; at < count; at += kLanes, column += all(kLanes)) {
    Vector x = form(0, column, m[2]);
    Vector y = form(3, column, m[5]);
    if (m[6] != 0 || m[7] != 0) {
      x = x / form(6, column, 1);
      y = y / form(6, column, 1);
    }
    const auto is_inside = hn::And(within(x, from.size.width), within(y, from.size.height));
    x = hn::IfThenElseZero(is_inside, x - all(kTaps == 1 ? 0 : 0.5));
    y = hn::IfThenElseZero(is_inside, y - all(kTaps == 1 ? 0 : 0.5));
    const Vector left = hn::Floor(x);
    const Vector top = hn::Floor(y);
    hn::Store(hn::IfThenElse(is_inside, x - left, all(-1)), Doubles(), &places.across[at]);
    hn::Store(y - top, Doubles(), &places.down[at]);
    // These are whole numbers, so fusing changes nothing.
    const Vector corner =
        hn::MulAdd(top, all(stride), hn::MulAdd(left, all(from.channels), all(kBias + origin)));
    hn::Store(hn::BitCast(Longs(), corner) - hn::BitCast(Longs(), all(kBias)), Longs(),
              &places.corner[at]);
  }
}

/// One row of the taps of a vector of pixels.
struct TapRow {
#if HWY_TARGET == HWY_SCALAR
  static HWY_INLINE TapRow load(const std::uint8_t* line, const std::int64_t* corners) {
    return {line + corners[0]};
  }
  HWY_INLINE Vector biased_level(int byte) const {
    return all(kBias + bytes[byte]);
  }

  const std::uint8_t* bytes;
#else
  static HWY_INLINE TapRow load(const std::uint8_t* line, const std::int64_t* corners) {
    std::int64_t starts[2][kLanes / 2];
    for (int lane = 0; lane < kLanes; ++lane) starts[lane % 2][lane / 2] = corners[lane];
    const V8 even = load_windows(line, starts[0]);
    const V8 odd = load_windows(line, starts[1]);
    const auto join = [](V8 a, V8 b) HWY_ATTR {
      const auto both =
          hn::InterleaveLower(Longs(), hn::BitCast(Longs(), a), hn::BitCast(Longs(), b));
      return hn::BitCast(D8(), hn::OrAnd(hn::BitCast(Longs(), all(kBias)), both,
                                         hn::Set(Longs(), 0xffff'ffff'ffff)));
    };
    return {{join(even, odd),
             join(hn::ShiftRightBytes<6>(D8(), even), hn::ShiftRightBytes<6>(D8(), odd))}};
  }

  /// kBias plus the level at `byte` of the row. One shuffle makes that, where a conversion would
  /// take three operations.
  HWY_INLINE Vector biased_level(int byte) const {
    alignas(16) static constexpr auto kShuffles = [] {
      std::array<std::array<std::uint8_t, 16>, 6> shuffles = {};
      for (int level = 0; level < 6; ++level) {
        for (int at = 0; at < 16; ++at) {
          shuffles[level][at] = at % 8 == 0 ? at + level : at % 8 >= 6 ? at : 0x80;
        }
      }
      return shuffles;
    }();
    return hn::BitCast(Doubles(),
                       hn::TableLookupBytesOr0(halves[byte / 6],
                                               hn::LoadDup128(D8(), kShuffles[byte % 6].data())));
  }

  /// Each lane has six of its pixel's bytes, and then the two highest of kBias.
  V8 halves[2];
#endif
};

/// The value at `t` between the middle two of a row's taps. Sums of levels are exact in any order,
/// and their biases cancel.
template <int kChannels, int kTaps>
HWY_INLINE Vector interpolate_across(const TapRow& row, int channel, Vector t) {
  const Vector first = row.biased_level(channel);
  const Vector second = row.biased_level(channel + kChannels);
  if constexpr (kTaps == 2) {
    return (first - all(kBias)) + (second - first) * t;
  } else {
    const Vector third = row.biased_level(channel + 2 * kChannels);
    const Vector fall = first - second;
    const Vector falls = fall + (third - row.biased_level(channel + 3 * kChannels));
    return (second - all(kBias)) + t * (third - first + t * (fall + falls - t * falls));
  }
}

template <int kTaps, typename Row>
HWY_INLINE Vector interpolate_down(const Row& row, Vector t) {
  if constexpr (kTaps == 2) {
    return row(0) + (row(1) - row(0)) * t;
  } else {
    const Vector fall = row(0) - row(1);
    const Vector square = fall + fall + row(2) - row(3);
    const Vector cube = row(3) - (fall + row(2));
    return row(1) + t * (row(2) - row(0) + t * (square + t * cube));
  }
}

/// The vectors of a run that are not wholly outside the input, and what they need.
struct Inside {
  int begin;
  int end;
  /// Shears and translations are whole along one axis, where the other terms add zero.
  bool is_whole_across;
  bool is_whole_down;
};

HWY_INLINE Inside find_inside(const Places& places, int count) {
  const auto is_outside = [&](int at) HWY_ATTR {
    return hn::AllTrue(Doubles(), load(places.across, at) < all(0));
  };
  int begin = 0;
  int end = round_up(count, kLanes);
  while (begin < end && is_outside(begin)) begin += kLanes;
  while (begin < end && is_outside(end - kLanes)) end -= kLanes;
  Vector across = all(0);
  Vector down = all(0);
  for (int at = begin; at < end; at += kLanes) {
    across = hn::Max(across, load(places.across, at));
    down = hn::Max(down, load(places.down, at));
  }
  return {begin, end, hn::AllTrue(Doubles(), across == all(0)),
          hn::AllTrue(Doubles(), down == all(0))};
}

/// Interpolates along one row of each pixel's taps. `line` is that row for a corner of zero.
template <int kChannels, int kTaps, bool kIsWhole>
HWY_INLINE void filter_across(const std::uint8_t* line, const Places& places, Inside inside,
                              Values* channels) {
  constexpr int kMiddle = (kTaps - 1) / 2;
  for (int at = inside.begin; at < inside.end; at += kLanes) {
    const TapRow row = TapRow::load(line, &places.corner[at]);
    const Vector t = load(places.across, at);
#pragma GCC unroll 3
    for (int channel = 0; channel < kChannels; ++channel) {
      const Vector value = kIsWhole ? row.biased_level(kMiddle * kChannels + channel) - all(kBias)
                                    : interpolate_across<kChannels, kTaps>(row, channel, t);
      hn::Store(value, Doubles(), &channels[channel][at]);
    }
  }
}

using Numbers = std::array<std::int32_t, kRun>;

/// Clamps each channel's numbers to levels, and packs them.
template <int kChannels>
HWY_INLINE void store_pixels(const Numbers* channels, int count, std::uint8_t* to) {
  const hn::CappedTag<std::int32_t, 16> words;
  const hn::Rebind<std::uint8_t, decltype(words)> bytes;
  std::array<std::uint8_t, std::size_t{kRun} * kChannels> memory;
  const Planes<std::uint8_t> levels = {memory.data(), kRun, kChannels};
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int at = 0; at < count; at += hn::MaxLanes(words)) {
      hn::StoreU(hn::DemoteTo(bytes, hn::Load(words, &channels[channel][at])), bytes,
                 levels[channel] + at);
    }
  }
  merge_pixels(levels, count, to);
}

/// Each stage is a loop of its own, which keeps the chains of dependent operations short.
template <int kChannels, int kTaps>
HWY_INLINE void filter_run(Pixels from, const Places& places, int count, Color fill,
                           std::uint8_t* to) {
  constexpr int kMiddle = (kTaps - 1) / 2;
  const Inside inside = find_inside(places, count);
  alignas(64) Values rows[kTaps][kChannels];
  for (int row = 0; row < kTaps; ++row) {
    if (inside.is_whole_down && row != kMiddle) continue;
    const std::uint8_t* line = from.data + row * from.row_bytes();
    if (inside.is_whole_across) {
      filter_across<kChannels, kTaps, true>(line, places, inside, rows[row]);
    } else {
      filter_across<kChannels, kTaps, false>(line, places, inside, rows[row]);
    }
  }

  alignas(64) Numbers numbers[kChannels];
  for (int channel = 0; channel < kChannels; ++channel) {
    numbers[channel].fill(fill[channel]);
    const Vector outside = all(fill[channel]);
    for (int at = inside.begin; at < inside.end; at += kLanes) {
      const auto row = [&](int number) HWY_ATTR { return load(rows[number][channel], at); };
      const Vector value =
          inside.is_whole_down ? row(kMiddle) : interpolate_down<kTaps>(row, load(places.down, at));
      hn::Store(
          hn::DemoteTo(Ints(), hn::IfThenElse(load(places.across, at) < all(0), outside, value)),
          Ints(), &numbers[channel][at]);
    }
  }
  store_pixels<kChannels>(numbers, count, to);
}

/// It writes a few bytes past the last pixel.
template <int kChannels>
HWY_INLINE void pick_run(Pixels from, const Places& places, int count, Color fill,
                         std::uint8_t* to) {
  const std::array<std::uint8_t, 4> word = {fill[0], fill[1], fill[2]};
  for (int at = 0; at < count; ++at, to += kChannels) {
    std::memcpy(to, places.across[at] < 0 ? word.data() : from.data + places.corner[at], 4);
  }
}

template <int kChannels, int kTaps>
HWY_FLATTEN void sample_all(const Pixels from, const Warp warp, std::uint8_t* to) {
  Places places;
  for (int row = 0; row < warp.size.height; ++row) {
    for (int first = 0; first < warp.size.width; first += kRun) {
      const int count = std::min(kRun, warp.size.width - first);
      locate<kTaps>(warp.to_input, from, row, first, count, places);
      if constexpr (kTaps == 1) {
        pick_run<kChannels>(from, places, count, warp.fill, to);
      } else {
        filter_run<kChannels, kTaps>(from, places, count, warp.fill, to);
      }
      to += std::ptrdiff_t{count} * kChannels;
    }
  }
}

/// A copy with its edge repeated `border` times, so that no tap needs a check.
Pixels with_border(Pixels from, int border, Scratch<std::uint8_t>& memory) {
  Pixels to = {
      nullptr, {from.size.height + 2 * border, from.size.width + 2 * border}, from.channels};
  to.data = memory.take(to.bytes() + kLineSlack);
  std::uint8_t* next = to.data;
  for (int row = -border; row < from.size.height + border; ++row) {
    const std::uint8_t* line =
        from.data + std::clamp(row, 0, from.size.height - 1) * from.row_bytes();
    const std::uint8_t* last = line + from.row_bytes() - from.channels;
    for (int copy = 0; copy < border; ++copy) next = std::copy_n(line, from.channels, next);
    next = std::copy_n(line, from.row_bytes(), next);
    for (int copy = 0; copy < border; ++copy) next = std::copy_n(last, from.channels, next);
  }
  return to;
}

template <int kChannels>
void sample_channels(Pixels from, const Warp& warp, Scratch<std::uint8_t>& memory,
                     std::uint8_t* to) {
  if (warp.interpolation == Interpolation::kNearest) {
    sample_all<kChannels, 1>(from, warp, to);
  } else if (warp.interpolation == Interpolation::kBilinear) {
    sample_all<kChannels, 2>(with_border(from, 1, memory), warp, to);
  } else {
    sample_all<kChannels, 4>(with_border(from, 2, memory), warp, to);
  }
}

}  // namespace pillow_warp

void sample_as_pillow(Pixels from, const Warp& warp, Scratch<std::uint8_t>& memory,
                      std::uint8_t* to) {
  if (from.channels == 1) return pillow_warp::sample_channels<1>(from, warp, memory, to);
  pillow_warp::sample_channels<3>(from, warp, memory, to);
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

void warp_as_pillow(Pixels from, const Warp& warp, Scratch<std::uint8_t>& memory, Pixels to) {
  const Matrix& m = warp.to_input;
  if (warp.interpolation != Interpolation::kNearest || m[6] != 0 || m[7] != 0) {
    return HWY_DYNAMIC_DISPATCH(sample_as_pillow)(from, warp, memory, to.data);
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
