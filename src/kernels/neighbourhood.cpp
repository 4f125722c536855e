// Both filters read a padded copy of the image. A neighbour is then a fixed number of bytes away,
// whatever the channel, and a row is just a line of levels.
#include "kernels/neighbourhood.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "core/planes.h"
#include "kernels/mirror.h"
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/neighbourhood.cpp"
#include <hwy/foreach_target.h>

#include "kernels/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

// These fill `count` levels of `output`, rounded up to kLineSlack. `taps` are distances in bytes.
using ByteTaps = std::span<const std::ptrdiff_t>;

void mean_line(const std::uint8_t* line, ByteTaps taps, std::size_t count, std::uint8_t* output) {
  const hn::CappedTag<float, 8> d;
  const hn::RebindToSigned<decltype(d)> whole;
  const auto share = hn::Set(d, 1 / static_cast<float>(taps.size()));
  constexpr std::size_t kVectors = 4;  // They share the loading of a tap.
  for (std::size_t x = 0; x < count; x += kVectors * hn::Lanes(d)) {
    std::array<hn::Vec<decltype(whole)>, kVectors> sums;
    sums.fill(hn::Zero(whole));
    for (const std::ptrdiff_t tap : taps) {
      for (std::size_t i = 0; i < kVectors; ++i) {
        sums[i] += load_levels(whole, line + tap + x + i * hn::Lanes(d));
      }
    }
    for (std::size_t i = 0; i < kVectors; ++i) {
      store_levels(hn::NearestInt(hn::ConvertTo(d, sums[i]) * share), whole,
                   output + x + i * hn::Lanes(d));
    }
  }
}

/// With each row of three sorted, it is the median of the greatest low, the middle middle and the
/// least high.
void median_of_nine_line(const std::uint8_t* line, ByteTaps taps, std::size_t count,
                         std::uint8_t* output) {
  const hn::CappedTag<std::uint8_t, 32> d;
  using Bytes = hn::Vec<decltype(d)>;
  const auto middle = [](Bytes a, Bytes b, Bytes c)
                          HWY_ATTR { return hn::Max(hn::Min(a, b), hn::Min(hn::Max(a, b), c)); };
  for (std::size_t x = 0; x < count; x += hn::Lanes(d)) {
    Bytes low = hn::Zero(d);
    Bytes high = hn::Set(d, 255);
    std::array<Bytes, 3> middles;
    for (std::size_t row = 0; row < 3; ++row) {
      const Bytes a = hn::LoadU(d, line + taps[3 * row] + x);
      const Bytes b = hn::LoadU(d, line + taps[3 * row + 1] + x);
      const Bytes c = hn::LoadU(d, line + taps[3 * row + 2] + x);
      low = hn::Max(low, hn::Min(hn::Min(a, b), c));
      high = hn::Min(high, hn::Max(hn::Max(a, b), c));
      middles[row] = middle(a, b, c);
    }
    hn::StoreU(middle(low, middle(middles[0], middles[1], middles[2]), high), d, output + x);
  }
}

/// Finds the median a bit at a time, from the highest: a bit is set if at most half of the taps
/// are then below it. There are fewer than 256 taps, so that a byte can count them.
void median_by_bits_line(const std::uint8_t* line, ByteTaps taps, std::size_t count,
                         std::uint8_t* output) {
  const hn::CappedTag<std::uint8_t, 32> d;
  using Bytes = hn::Vec<decltype(d)>;
  constexpr std::size_t kVectors = 2;
  const Bytes half = hn::Set(d, taps.size() / 2);
  for (std::size_t x = 0; x < count; x += kVectors * hn::Lanes(d)) {
    std::array<Bytes, kVectors> medians;
    medians.fill(hn::Zero(d));
    for (int bit = 128; bit > 0; bit /= 2) {
      std::array<Bytes, kVectors> tried;
      std::array<Bytes, kVectors> not_below;
      for (std::size_t i = 0; i < kVectors; ++i) tried[i] = medians[i] | hn::Set(d, bit);
      not_below.fill(hn::Zero(d));
      for (const std::ptrdiff_t tap : taps) {
        for (std::size_t i = 0; i < kVectors; ++i) {
          const Bytes level = hn::LoadU(d, line + tap + x + i * hn::Lanes(d));
          not_below[i] -= hn::VecFromMask(d, hn::Min(tried[i], level) == tried[i]);
        }
      }
      for (std::size_t i = 0; i < kVectors; ++i) {
        medians[i] = hn::IfThenElse(not_below[i] > half, tried[i], medians[i]);
      }
    }
    for (std::size_t i = 0; i < kVectors; ++i) {
      hn::StoreU(medians[i], d, output + x + i * hn::Lanes(d));
    }
  }
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {
namespace {

class PaddedCopy {
 public:
  /// `source(position, length)` says which row or column shows at a position.
  template <typename Source>
  PaddedCopy(Pixels pixels, int margin, const Source& source)
      : channels_(pixels.channels),
        margin_(margin),
        pitch_(pixels.row_bytes() + 2 * margin * channels_),
        levels_(pitch_ * (pixels.size.height + 2 * margin) + kLineSlack) {
    const auto [height, width] = pixels.size;
    for (int row = -margin; row < height + margin; ++row) {
      const std::uint8_t* from = pixels.data + source(row, height) * pixels.row_bytes();
      std::uint8_t* to = levels_.data() + distance({row + margin, margin});
      std::memcpy(to, from, pixels.row_bytes());
      for (int past = 1; past <= margin; ++past) {
        for (const int column : {-past, width - 1 + past}) {
          std::copy_n(from + source(column, width) * channels_, channels_, to + column * channels_);
        }
      }
    }
  }

  const std::uint8_t* row(int row) const {
    return levels_.data() + distance({row + margin_, margin_});
  }
  std::ptrdiff_t distance(Offset offset) const {
    return offset.down * pitch_ + offset.across * channels_;
  }

 private:
  std::ptrdiff_t channels_;
  int margin_;
  std::ptrdiff_t pitch_;
  std::vector<std::uint8_t> levels_;
};

template <typename FilterLine>
void filter_lines(const PaddedCopy& padded, std::span<const Offset> offsets,
                  const FilterLine& filter_line, Pixels pixels) {
  std::vector<std::ptrdiff_t> taps;
  for (const Offset offset : offsets) taps.push_back(padded.distance(offset));
  const std::size_t count = pixels.row_bytes();
  std::vector<std::uint8_t> result(count + kLineSlack);
  for (int row = 0; row < pixels.size.height; ++row) {
    filter_line(padded.row(row), taps, count, result.data());
    std::memcpy(pixels.data + row * count, result.data(), count);
  }
}

/// Huang's method for one channel of one row: a histogram of the square slides along it.
void slide_median(const PaddedCopy& padded, int radius, int row, int channel, Pixels pixels) {
  const int half = (2 * radius + 1) * (2 * radius + 1) / 2;
  const std::ptrdiff_t pitch = padded.distance({1, 0});
  std::array<int, 256> counts = {};
  int median = 0;
  int below = 0;
  const auto count_column = [&](int column, int change) {
    const std::uint8_t* top = padded.row(row) + padded.distance({-radius, column}) + channel;
    for (int down = 0; down <= 2 * radius; ++down) {
      const int level = top[down * pitch];
      counts[level] += change;
      below += change * static_cast<int>(level < median);
    }
  };
  for (int column = -radius; column < radius; ++column) count_column(column, 1);
  std::uint8_t* output = pixels.data + row * pixels.row_bytes() + channel;
  for (int column = 0; column < pixels.size.width; ++column) {
    count_column(column + radius, 1);
    while (below > half) below -= counts[--median];
    while (below + counts[median] <= half) below += counts[median++];
    output[column * pixels.channels] = median;
    count_column(column - radius, -1);
  }
}

}  // namespace

HWY_EXPORT(mean_line);
HWY_EXPORT(median_of_nine_line);
HWY_EXPORT(median_by_bits_line);

void take_means(Pixels pixels, std::span<const Offset> offsets) {
  int margin = 0;
  for (const auto [down, across] : offsets) {
    margin = std::max({margin, std::abs(down), std::abs(across)});
  }
  filter_lines(PaddedCopy(pixels, margin, mirrored), offsets, HWY_DYNAMIC_DISPATCH(mean_line),
               pixels);
}

void take_medians(Pixels pixels, int radius) {
  const PaddedCopy padded(
      pixels, radius, [](int position, int length) { return std::clamp(position, 0, length - 1); });
  if (radius > 7) {
    for (int row = 0; row < pixels.size.height; ++row) {
      for (int channel = 0; channel < pixels.channels; ++channel) {
        slide_median(padded, radius, row, channel, pixels);
      }
    }
    return;
  }
  std::vector<Offset> square;
  for (int down = -radius; down <= radius; ++down) {
    for (int across = -radius; across <= radius; ++across) square.push_back({down, across});
  }
  if (radius == 1) {
    return filter_lines(padded, square, HWY_DYNAMIC_DISPATCH(median_of_nine_line), pixels);
  }
  filter_lines(padded, square, HWY_DYNAMIC_DISPATCH(median_by_bits_line), pixels);
}

}  // namespace feedline
#endif
