// The kernels of Albumentations' ops against slow twins, on every instruction set, and those ops'
// arguments in C++. The Python tests compare the ops with the library itself.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "feedline/error.h"
#include "feedline/ops/albumentations/geometry.h"
#include "feedline/ops/albumentations/pixels.h"
#include "feedline/ops/albumentations/warps.h"
#include "kernels/hsv.h"
#include "kernels/neighbourhood.h"
#include "kernels/noise.h"
#include "support/targets.h"

namespace feedline::test {
namespace {

namespace alb = albumentations;

struct Picture {
  Picture(Size shape, int depth, Rng& rng)
      : size(shape), channels(depth), levels(shape.height * shape.width * depth) {
    for (std::uint8_t& level : levels) level = rng.integer(0, 255);
  }

  Pixels pixels() { return {levels.data(), size, channels}; }
  int at(int row, int column, int channel) const {
    return levels[(row * size.width + column) * channels + channel];
  }

  /// The levels that `level(row, column, channel)` gives.
  template <typename Level>
  std::vector<std::uint8_t> each(const Level& level) const {
    std::vector<std::uint8_t> result(levels.size());
    for (int i = 0; i < std::ssize(levels); ++i) {
      result[i] = level(i / channels / size.width, i / channels % size.width, i % channels);
    }
    return result;
  }

  Size size;
  int channels;
  std::vector<std::uint8_t> levels;
};

Picture random_picture(Rng& rng) {
  const Size size = {static_cast<int>(rng.integer(1, 9)), static_cast<int>(rng.integer(1, 70))};
  return {size, rng.chance(0.5) ? 1 : 3, rng};
}

template <typename Kernel>
void expect_on_each_target(const Picture& input, const std::vector<std::uint8_t>& expected,
                           const Kernel& kernel) {
  on_each_target([&] {
    Picture changed = input;
    kernel(changed.pixels());
    EXPECT_EQ(changed.levels, expected);
  });
}

TEST(AlbumentationsKernels, MediansAreThoseOfSortedSquares) {
  Rng rng(1);
  for (const int radius : {1, 1, 1, 2, 2, 3, 7, 8, 8, 11}) {
    const Picture input = random_picture(rng);
    const auto median = [&](int row, int column, int channel) {
      std::vector<int> square;
      for (int y = row - radius; y <= row + radius; ++y) {
        for (int x = column - radius; x <= column + radius; ++x) {
          square.push_back(input.at(std::clamp(y, 0, input.size.height - 1),
                                    std::clamp(x, 0, input.size.width - 1), channel));
        }
      }
      std::ranges::sort(square);
      return square[square.size() / 2];
    };
    expect_on_each_target(input, input.each(median),
                          [&](Pixels pixels) { take_medians(pixels, radius); });
  }
}

TEST(AlbumentationsKernels, MeansAreThoseOfTheMirroredImage) {
  const auto reflected = [](int position, int length) {
    const int period = std::max(1, 2 * length - 2);
    const int phase = std::abs(position) % period;
    return std::min(phase, period - phase);
  };
  Rng rng(2);
  for (const int count : {1, 3, 5, 7, 9, 31, 255}) {  // Odd, so that no mean is a tie.
    const Picture input = random_picture(rng);
    std::vector<Offset> offsets(count);
    for (auto& [down, across] : offsets) {
      down = rng.integer(-12, 12);
      across = rng.integer(-12, 12);
    }
    const auto mean = [&](int row, int column, int channel) {
      int sum = 0;
      for (const auto [down, across] : offsets) {
        sum += input.at(reflected(row + down, input.size.height),
                        reflected(column + across, input.size.width), channel);
      }
      return (sum + count / 2) / count;
    };
    expect_on_each_target(input, input.each(mean),
                          [&](Pixels pixels) { take_means(pixels, offsets); });
  }
}

int shifted_in_hsv(std::array<int, 3> rgb, HsvShift shift, int channel) {
  const auto [red, green, blue] = rgb;
  const int most = std::ranges::max(rgb);
  const int spread = most - std::ranges::min(rgb);
  const auto ratio = [](int part, double scale, int total) {
    return total == 0 ? 0 : static_cast<int>(part * std::lrint(4096 * scale / total) + 2048) >> 12;
  };
  int sixths = red - green + 4 * spread;
  if (most == green) sixths = blue - red + 2 * spread;
  if (most == red) sixths = green - blue;
  const int hue = (ratio(sixths, 30, spread) + shift.hue + 720) % 180;
  const int saturation =
      spread == 0 ? 0 : std::clamp(ratio(spread, 255, most) + shift.saturation, 0, 255);
  const int value = std::clamp(most + shift.value, 0, 255);

  const int rise = hue % 30;
  const std::array<std::array<int, 3>, 6> falls = {{{0, 30 - rise, 30},
                                                    {rise, 0, 30},
                                                    {30, 0, 30 - rise},
                                                    {30, rise, 0},
                                                    {30 - rise, 30, 0},
                                                    {0, 30, rise}}};
  return value * (30 * 255 - saturation * falls[hue / 30][channel]) / (30 * 255);
}

TEST(AlbumentationsKernels, AShiftInHsvIsThatOfWholeNumbers) {
  Rng rng(3);
  Picture input({61, 67}, 3, rng);
  std::fill_n(input.levels.begin(), 3, 0);
  std::fill_n(input.levels.begin() + 3, 3, 77);
  for (const HsvShift shift : {HsvShift{}, {17, 40, -30}, {-200, -90, 70}, {179, 300, 300}}) {
    const auto level = [&](int y, int x, int channel) {
      return shifted_in_hsv({input.at(y, x, 0), input.at(y, x, 1), input.at(y, x, 2)}, shift,
                            channel);
    };
    expect_on_each_target(input, input.each(level),
                          [&](Pixels pixels) { shift_hsv(pixels, shift); });
  }
}

TEST(AlbumentationsKernels, NoiseIsTheSameOnEveryInstructionSet) {
  Rng rng(4);
  const Picture input({9, 53}, 3, rng);
  for (const Noise& noise :
       {Noise{255, -9, true, input.size, 1}, Noise{20, 0, false, {4, 19}, 2}}) {
    Picture first = input;
    add_noise(first.pixels(), noise);
    EXPECT_NE(first.levels, input.levels);
    expect_on_each_target(input, first.levels, [&](Pixels pixels) { add_noise(pixels, noise); });
  }
}

TEST(AlbumentationsOps, HaveTheDefaultsOfPython) {
  const std::string border = R"(border_mode="constant", fill=0, fill_mask=0)";
  const std::string warp = R"(interpolation="bilinear", )" + border + ", p=0.5)";
  const std::vector<std::pair<AnyOp, std::string>> ops = {
      {alb::LongestMaxSize({.max_size = {9}}),
       R"(LongestMaxSize(9, interpolation="bilinear", p=1))"},
      {alb::PadIfNeeded(), R"(PadIfNeeded(1024, 1024, position="center", )" + border + ", p=1)"},
      {alb::CenterCrop(8, 9), "CenterCrop(8, 9, p=1)"},
      {alb::RandomRotate90(), "RandomRotate90(p=1)"},
      {alb::Transpose(), "Transpose(p=0.5)"},
      {alb::Rotate(), "Rotate((-90, 90), " + warp},
      {alb::Affine(), "Affine(scale=(1, 1), rotate=(0, 0), shear=(0, 0), " + warp},
      {alb::ShiftScaleRotate(),
       "ShiftScaleRotate(shift_limit=(-0.0625, 0.0625), scale_limit=(-0.1, 0.1), "
       "rotate_limit=(-45, 45), " +
           warp},
      {alb::RandomBrightnessContrast(),
       "RandomBrightnessContrast(brightness_limit=(-0.2, 0.2), contrast_limit=(-0.2, 0.2), p=0.5)"},
      {alb::HueSaturationValue(),
       "HueSaturationValue(hue_shift_limit=(-20, 20), sat_shift_limit=(-30, 30), "
       "val_shift_limit=(-20, 20), p=0.5)"},
      {alb::RGBShift(),
       "RGBShift(r_shift_limit=(-20, 20), g_shift_limit=(-20, 20), b_shift_limit=(-20, 20), "
       "p=0.5)"},
      {alb::RandomGamma(), "RandomGamma(gamma_limit=(80, 120), p=0.5)"},
      {alb::CLAHE(), "CLAHE(clip_limit=(1, 4), tile_grid_size=(8, 8), p=0.5)"},
      {alb::Blur(), "Blur(blur_limit=(3, 7), p=0.5)"},
      {alb::MotionBlur(),
       "MotionBlur(blur_limit=(3, 7), allow_shifted=True, angle_range=(0, 360), "
       "direction_range=(-1, 1), p=0.5)"},
      {alb::GaussianBlur(), "GaussianBlur(blur_limit=(0, 0), sigma_limit=(0.5, 3), p=0.5)"},
      {alb::GaussNoise(),
       "GaussNoise(std_range=(0.2, 0.44), mean_range=(0, 0), per_channel=True, "
       "noise_scale_factor=1, p=0.5)"},
      {alb::CoarseDropout(),
       "CoarseDropout(num_holes_range=(1, 2), hole_height_range=(0.1, 0.2), "
       "hole_width_range=(0.1, 0.2), fill=0, p=0.5)"}};
  for (const auto& [op, text] : ops) EXPECT_EQ(op->describe(), "albumentations." + text);
}

TEST(AlbumentationsOps, TakeANumberAPairOrAPairForEachAxis) {
  const alb::Affine affine({.scale = 2, .translate_px = {{-3, 4}}, .shear = {{-5, 5}, {0, 1}}});
  EXPECT_TRUE(affine.describe().starts_with(
      R"(albumentations.Affine(scale=(2, 2), translate_px=(-3, 4), rotate=(0, 0), )"
      R"(shear={"x": (-5, 5), "y": (0, 1)})"));
  EXPECT_TRUE(alb::Rotate({.limit = -7}).describe().starts_with("albumentations.Rotate((-7, 7)"));
  EXPECT_TRUE(alb::CoarseDropout({.fill = "random"}).describe().ends_with(R"("random", p=0.5))"));
  EXPECT_THROW(alb::Rotate({.interpolation = "bicubic"}), ConfigError);
}

TEST(AlbumentationsOps, KnowTheirSizeOnlyIfChanceCannotChangeIt) {
  const Size wide(10, 25);
  EXPECT_EQ(alb::Transpose(1).output_size(wide), Size(25, 10));
  EXPECT_EQ(alb::Transpose(0).output_size(wide), wide);
  EXPECT_EQ(alb::Transpose().output_size(wide), std::nullopt);
  EXPECT_EQ(alb::RandomRotate90().output_size(wide), std::nullopt);
  EXPECT_EQ(alb::RandomRotate90().output_size(Size(9)), Size(9));
  EXPECT_EQ(alb::SmallestMaxSize({.max_size = {4}}).output_size(wide), Size(4, 10));
  EXPECT_EQ(alb::SmallestMaxSize({.max_size = {4, 5}}).output_size(wide), std::nullopt);
  EXPECT_EQ(alb::CenterCrop(3, 4).output_size({}), Size(3, 4));
  EXPECT_EQ(alb::Affine({.fit_output = true}).output_size(wide), std::nullopt);
}

}  // namespace
}  // namespace feedline::test
