// The noise is made a row at a time, by the kernel that fills patches with it.
#include "kernels/noise.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/patch.h"

namespace feedline {
namespace {

/// The two samples of a shorter line that a position lies between.
struct Between {
  int before, after;
  float share;  ///< Of `after`.
};

Between locate_between(int position, int length, int shorter) {
  const double place = std::clamp((position + 0.5) * shorter / length - 0.5, 0.0, shorter - 1.0);
  const auto before = static_cast<int>(place);
  return {before, std::min(before + 1, shorter - 1), static_cast<float>(place - before)};
}

/// Makes rows of standard normal noise that are as long as the image's.
class NoiseRows {
 public:
  NoiseRows(Pixels pixels, const Noise& noise)
      : key_(noise.key),
        channels_(pixels.channels),
        drawn_channels_(noise.per_channel ? pixels.channels : 1),
        drawn_(static_cast<std::size_t>(noise.size.width) * drawn_channels_) {
    if (drawn_.size() == pixels.row_bytes()) return;
    for (int column = 0; column < pixels.size.width; ++column) {
      columns_.push_back(locate_between(column, pixels.size.width, noise.size.width));
    }
  }

  void make(int row, float* output) {
    const Size line(1, static_cast<int>(drawn_.size()));
    write_patch(reinterpret_cast<std::byte*>(columns_.empty() ? output : drawn_.data()),
                DType::kFloat32, line, 1, true,
                {.area = View::whole(line).window, .noise_key = derive_key(key_, row)});
    for (const Between& column : columns_) {
      for (int channel = 0; channel < channels_; ++channel) {
        const float* own = drawn_.data() + std::min(channel, drawn_channels_ - 1);
        const float before = own[column.before * drawn_channels_];
        *output++ = before + column.share * (own[column.after * drawn_channels_] - before);
      }
    }
  }

 private:
  std::uint64_t key_;
  int channels_;
  int drawn_channels_;
  std::vector<float> drawn_;
  std::vector<Between> columns_;  // Empty if a drawn row is long enough.
};

/// It is written so that the compiler can vectorise it. No sum leaves 16 bits, since the deviation
/// and the mean are at most 255, and a draw is below 6.
void add_line(const float* above, const float* below, float share, Noise noise, std::size_t count,
              std::uint8_t* __restrict levels) {
  for (std::size_t x = 0; x < count; ++x) {
    const float drawn = above[x] + share * (below[x] - above[x]);
    const auto sum = static_cast<std::int16_t>(
        levels[x] + static_cast<int>(drawn * noise.deviation + noise.mean));
    levels[x] = static_cast<std::uint8_t>(std::clamp<std::int16_t>(sum, 0, 255));
  }
}

}  // namespace

void add_noise(Pixels pixels, const Noise& noise) {
  const std::size_t count = pixels.row_bytes();
  NoiseRows rows(pixels, noise);
  std::vector<float> last_two(2 * count);
  const auto line = [&](int row) { return last_two.data() + row % 2 * count; };
  for (int row = 0, made = 0; row < pixels.size.height; ++row) {
    const Between between = locate_between(row, pixels.size.height, noise.size.height);
    for (; made <= between.after; ++made) rows.make(made, line(made));
    add_line(line(between.before), line(between.after), between.share, noise, count,
             pixels.data + row * count);
  }
}

}  // namespace feedline
