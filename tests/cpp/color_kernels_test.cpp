// Each colour kernel, on every instruction set, against a slow and plain twin.
#include "kernels/simd.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "feedline/random.h"
#include "kernels/blur.h"
#include "kernels/box_blur.h"
#include "kernels/color.h"
#include "kernels/pillow_color.h"
#include "kernels/weighted_sum.h"
#include "support/targets.h"

namespace feedline::test {
namespace {

/// Its bytes end where their allocation does, so that a sanitizer sees any access past them.
struct Picture {
  Picture(Size shape, int channel_count)
      : size(shape), channels(channel_count), levels(shape.height * shape.width * channel_count) {}

  int at(int y, int x, int c) const { return levels[(y * size.width + x) * channels + c]; }
  Pixels pixels() { return {levels.data(), size, channels}; }

  Size size;
  int channels;
  std::vector<std::uint8_t> levels;
};

/// Noise, from one pixel to several runs. Half of the pictures have only the extreme levels.
std::vector<Picture> pictures(int channels) {
  std::vector<Picture> all;
  Rng rng(channels);
  for (const Size size : {Size(1, 1), Size(1, 37), Size(29, 1), Size(2, 2), Size(3, 3), Size(5, 7),
                          Size(4, 8), Size(9, 18), Size(32, 32), Size(25, 41), Size(31, 70)}) {
    for (const bool extreme : {false, true}) {
      for (std::uint8_t& level : all.emplace_back(size, channels).levels) {
        level = extreme ? 255 * rng.integer(0, 1) : rng.integer(0, 255);
      }
    }
  }
  return all;
}

using Kernel = std::function<void(Pixels)>;
using Twin = std::function<double(const Picture&, int y, int x, int c)>;

/// Every target gives the same bytes, which are within `tolerance` of the twin's values.
void expect_twins(int channels, const Kernel& kernel, const Twin& twin, double tolerance = 0) {
  for (const Picture& input : pictures(channels)) {
    SCOPED_TRACE(testing::Message() << input.size.height << "x" << input.size.width);
    Picture result = input;
    kernel(result.pixels());
    double worst = 0;
    for (int y = 0; y < input.size.height; ++y) {
      for (int x = 0; x < input.size.width; ++x) {
        for (int c = 0; c < channels; ++c) {
          worst = std::max(worst, std::abs(result.at(y, x, c) - twin(input, y, x, c)));
        }
      }
    }
    EXPECT_LE(worst, tolerance);
    on_each_target([&] {
      Picture again = input;
      kernel(again.pixels());
      EXPECT_EQ(again.levels, result.levels);
    });
  }
}

double gray(const Picture& in, int y, int x, int /*c*/ = 0) {
  if (in.channels == 1) return in.at(y, x, 0);
  return std::round((19595 * in.at(y, x, 0) + 38470 * in.at(y, x, 1) + 7471 * in.at(y, x, 2)) /
                    65536.0);
}

double blended(double base, double level, double factor) {
  const double rounded_factor = std::round(factor * 65536) / 65536;
  return std::clamp(std::floor(base + rounded_factor * (level - base)), 0.0, 255.0);
}

constexpr std::array kFactors = {0.0, 0.37, 0.5, 1.0, 1.499999, 1.9, 64.3, 127.0};

TEST(ColorKernels, LevelTables) {
  Rng rng(0);
  LevelTable different;
  for (auto& levels : different) std::ranges::generate(levels, [&] { return rng.bits(); });
  for (const LevelTable& table : {different, {different[0], different[0], different[0]}}) {
    for (const int channels : {1, 3}) {
      expect_twins(
          channels, [&](Pixels pixels) { map_levels(pixels, table); },
          [&](const Picture& in, int y, int x, int c) { return table[c][in.at(y, x, c)]; });
    }
  }
}

TEST(ColorKernels, Scaling) {
  for (const double factor : kFactors) {
    for (const int base : {0, 99, 255}) {
      expect_twins(
          1, [&](Pixels pixels) { scale_levels(pixels, base, factor); },
          [&](const Picture& in, int y, int x, int c) {
            return blended(base, in.at(y, x, c), factor);
          });
    }
  }
}

TEST(ColorKernels, GrayInPlace) {
  expect_twins(
      3, [](Pixels pixels) { write_gray(pixels, pixels); }, gray);
}

TEST(ColorKernels, GrayInOtherChannelsAndItsSum) {
  for (const int channels : {1, 3}) {
    for (Picture& input : pictures(channels)) {
      Picture expected(input.size, 4 - channels);
      std::uint64_t sum = 0;
      for (int i = 0; i < input.size.height * input.size.width; ++i) {
        const int level = gray(input, 0, i);
        std::fill_n(&expected.levels[i * expected.channels], expected.channels, level);
        sum += level;
      }
      on_each_target([&] {
        Picture result(input.size, expected.channels);
        write_gray(input.pixels(), result.pixels());
        EXPECT_EQ(result.levels, expected.levels);
        EXPECT_EQ(sum_gray(input.pixels()), sum);
      });
    }
  }
}

TEST(ColorKernels, Saturation) {
  for (const double factor : kFactors) {
    expect_twins(
        3, [&](Pixels pixels) { scale_saturation(pixels, factor); },
        [&](const Picture& in, int y, int x, int c) {
          return blended(gray(in, y, x), in.at(y, x, c), factor);
        });
  }
}

/// Through HSV, as the textbooks have it.
double turned(const Picture& in, int y, int x, int c, double turns) {
  const double red = in.at(y, x, 0);
  const double green = in.at(y, x, 1);
  const double blue = in.at(y, x, 2);
  const double value = std::max({red, green, blue});
  const double chroma = value - std::min({red, green, blue});
  if (chroma == 0) return value;
  const double sector = value == red     ? (green - blue) / chroma
                        : value == green ? 2 + (blue - red) / chroma
                                         : 4 + (red - green) / chroma;
  const double k = std::fmod(5 - 2 * c + sector + 6 * turns + 12, 6);
  return value - chroma * std::clamp(std::min(k, 4 - k), 0.0, 1.0);
}

TEST(ColorKernels, Hue) {
  for (const double turns : {-0.5, -0.31, -1e-9, 0.0, 0.02, 1.0 / 6, 0.43, 0.5}) {
    expect_twins(
        3, [&](Pixels pixels) { turn_hue(pixels, turns); },
        [&](const Picture& in, int y, int x, int c) { return turned(in, y, x, c, turns); }, 0.54);
  }
}

TEST(ColorKernels, ChannelOrder) {
  expect_twins(
      3,
      [](Pixels pixels) {
        permute_channels(pixels, {1, 2, 0});
      },
      [](const Picture& in, int y, int x, int c) { return in.at(y, x, (c + 1) % 3); });
}

double smoothed(const Picture& in, int y, int x, int c) {
  if (y == 0 || x == 0 || y == in.size.height - 1 || x == in.size.width - 1) return in.at(y, x, c);
  int sum = 4 * in.at(y, x, c);
  for (int i = 0; i < 9; ++i) sum += in.at(y + i / 3 - 1, x + i % 3 - 1, c);
  return std::round(sum / 13.0);
}

TEST(ColorKernels, Sharpness) {
  for (const double factor : kFactors) {
    const auto kernel = [&](Pixels pixels) {
      std::vector<std::uint8_t> before(pixels.data, pixels.data + pixels.bytes());
      std::fill_n(pixels.data, pixels.bytes(), 7);
      sharpen({before.data(), pixels.size, pixels.channels}, pixels, factor);
    };
    for (const int channels : {1, 3}) {
      expect_twins(channels, kernel, [&](const Picture& in, int y, int x, int c) {
        return blended(smoothed(in, y, x, c), in.at(y, x, c), factor);
      });
    }
  }
}

double blurred(const Picture& in, int y, int x, int c, Size taps, double sigma) {
  const auto mirror = [](int position, int length) {
    const int period = std::max(2 * length - 2, 1);
    return std::min(std::abs(position) % period, period - std::abs(position) % period);
  };
  double sum = 0;
  double total = 0;
  for (int down = -taps.height / 2; down <= taps.height / 2; ++down) {
    for (int across = -taps.width / 2; across <= taps.width / 2; ++across) {
      const double weight = std::exp(-(down * down + across * across) / (2 * sigma * sigma));
      sum += weight * in.at(mirror(y + down, in.size.height), mirror(x + across, in.size.width), c);
      total += weight;
    }
  }
  return sum / total;
}

TEST(ColorKernels, Blur) {
  using Case = std::pair<Size, double>;
  for (const Case& given : {Case(3, 0.1), Case(3, 0.3), Case(9, 0.8), Case({1, 23}, 2.0),
                            Case({7, 3}, 1e9), Case({101, 1}, 15.0)}) {
    const auto kernel = [&](Pixels pixels) {
      blur(pixels, gaussian_weights(given.first.width, given.second),
           gaussian_weights(given.first.height, given.second));
    };
    const auto twin = [&](const Picture& in, int y, int x, int c) {
      return blurred(in, y, x, c, given.first, given.second);
    };
    for (const int channels : {1, 3}) expect_twins(channels, kernel, twin, 0.8);
  }
}

TEST(ColorKernels, TheWidestBlurKeepsAnEvenPicture) {
  const BlurWeights weights = gaussian_weights(1023, 300);
  for (const int level : {1, 127, 255}) {
    Picture picture({5, 9}, 3);
    std::ranges::fill(picture.levels, level);
    blur(picture.pixels(), weights, weights);
    EXPECT_EQ(std::ranges::count(picture.levels, level), 5 * 9 * 3);
  }
}

/// Through 8-bit HSV, with Pillow's mixture of float and double on the way there.
double shifted(const Picture& in, int y, int x, int c, int steps) {
  const auto level = [&](int channel) { return static_cast<float>(in.at(y, x, channel)); };
  const float value = std::max({level(0), level(1), level(2)});
  const float chroma = value - std::min({level(0), level(1), level(2)});
  if (chroma == 0) return value;
  const auto lack = [&](int channel) -> double { return (value - level(channel)) / chroma; };
  const int top = value == level(0) ? 0 : value == level(1) ? 1 : 2;
  const auto sector = static_cast<float>(2 * top + lack((top + 2) % 3) - lack((top + 1) % 3));
  const auto turns = static_cast<float>(std::fmod(sector / 6.0 + 1, 1));
  const int hue = (static_cast<int>(turns * 255.0) + steps) & 255;
  const double saturation = std::floor(chroma / value * 255.0) / 255;
  const double k = std::fmod(5 - 2 * c + hue * 6 / 255.0, 6);
  return std::round(value * (1 - saturation * std::clamp(std::min(k, 4 - k), 0.0, 1.0)));
}

TEST(ColorKernels, RoundedHue) {
  for (const int steps : {-128, -13, 0, 1, 77, 255, 300}) {
    expect_twins(
        3, [&](Pixels pixels) { shift_rounded_hue(pixels, steps); },
        [&](const Picture& in, int y, int x, int c) { return shifted(in, y, x, c, steps); });
  }
}

TEST(ColorKernels, RoundedHueOfColoursThatLieExactlyOnAStep) {
  Picture wheel({1, 255}, 3);
  for (int i = 0; i < 255 * 3; ++i) {
    const int k = ((5 - 2 * (i % 3)) * 85 + i / 3 * 2) % 510;
    wheel.levels[i] = 255 - 3 * std::clamp(std::min(k, 340 - k), 0, 85);
  }
  on_each_target([&] {
    Picture result = wheel;
    shift_rounded_hue(result.pixels(), 0);
    for (int i = 0; i < 255 * 3; ++i)
      ASSERT_EQ(result.levels[i], shifted(wheel, 0, i / 3, i % 3, 0));
  });
}

TEST(ColorKernels, BlendsInFloats) {
  for (const float factor : {0.0F, 0.1F, 0.7F, 1.0F, 1.3F, 64.3F, 127.0F}) {
    const auto blend = [&](float base, float level) {
      return std::clamp(std::floor(base + factor * (level - base)), 0.0F, 255.0F);
    };
    expect_twins(
        3, [&](Pixels pixels) { blend_with_gray(pixels, factor); },
        [&](const Picture& in, int y, int x, int c) {
          return blend(gray(in, y, x), in.at(y, x, c));
        });
  }
}

Picture after_box(const Picture& in, BoxFilter box, bool is_down) {
  Picture out = in;
  auto level = out.levels.begin();
  for (int y = 0; y < in.size.height; ++y) {
    for (int x = 0; x < in.size.width * in.channels; ++x) {
      std::uint64_t sum = 1 << 23;
      for (int step = -box.radius - 1; step <= box.radius + 1; ++step) {
        const int row = std::clamp(y + (is_down ? step : 0), 0, in.size.height - 1);
        const int column = std::clamp(x / in.channels + (is_down ? 0 : step), 0, in.size.width - 1);
        const std::uint64_t weight = std::abs(step) > box.radius ? box.outer : box.inner;
        sum += weight * in.at(row, column, x % in.channels);
      }
      *level++ = sum >> 24;
    }
  }
  return out;
}

TEST(ColorKernels, BoxBlur) {
  using Sigmas = std::pair<float, float>;
  for (const Sigmas& sigmas : {Sigmas(0.1, 0.7), Sigmas(2, 1.5), Sigmas(0, 5), Sigmas(64, 0),
                               Sigmas(1, 70), Sigmas(70, 0.3)}) {
    const BoxFilter across = box_for_gaussian(sigmas.first);
    const BoxFilter down = box_for_gaussian(sigmas.second);
    for (const int channels : {1, 3}) {
      for (const Picture& input : pictures(channels)) {
        Picture expected = input;
        for (int pass = 0; pass < 6; ++pass) {
          expected = after_box(expected, pass < 3 ? across : down, pass >= 3);
        }
        on_each_target([&] {
          Picture result = input;
          box_blur(result.pixels(), across, down);
          EXPECT_EQ(result.levels, expected.levels);
        });
      }
    }
  }
}

TEST(ColorKernels, WeightedSum) {
  for (const double weight : {0.0, 0.013, 0.5, 0.77, 1.0}) {
    const auto kernel = [&](Pixels pixels) {
      const std::vector<std::uint8_t> even(pixels.bytes(), 200);
      WeightedSum sum(pixels.bytes(), 2);
      sum.add(pixels.data, weight);
      sum.add(even.data(), 1 - weight);
      sum.write(pixels.data);
    };
    const auto twin = [&](const Picture& in, int y, int x, int c) {
      return std::lerp(200, in.at(y, x, c), weight) - 0.5;
    };
    expect_twins(3, kernel, twin, 0.5 + 2.0 / 128);
  }
}

TEST(ColorKernels, AWeightedSumOfEqualImagesIsThatImage) {
  for (const int terms : {1, 3, WeightedSum::kMostTerms}) {
    const auto kernel = [&](Pixels pixels) {
      WeightedSum sum(pixels.bytes(), terms);
      for (int term = 0; term < terms; ++term) sum.add(pixels.data, 1.0 / terms);
      sum.write(pixels.data);
    };
    expect_twins(1, kernel, &Picture::at);
  }
}

TEST(ColorKernels, HistogramsAndRanges) {
  for (const int channels : {1, 3}) {
    for (Picture& input : pictures(channels)) {
      std::array<Histogram, 3> counts = {};
      for (std::size_t i = 0; i < input.levels.size(); ++i) ++counts[i % channels][input.levels[i]];
      EXPECT_EQ(count_levels(input.pixels()), counts);

      const std::array<LevelRange, 3> ranges = find_level_ranges(input.pixels());
      for (int c = 0; c < channels; ++c) {
        const auto occurs = [](std::uint32_t count) { return count > 0; };
        const Histogram& of = counts[c];
        EXPECT_EQ(ranges[c].least, std::find_if(of.begin(), of.end(), occurs) - of.begin());
        EXPECT_EQ(ranges[c].most, of.rend() - std::find_if(of.rbegin(), of.rend(), occurs) - 1);
      }
    }
  }
}

}  // namespace
}  // namespace feedline::test
