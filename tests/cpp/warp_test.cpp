// The warp kernel against a slow, obviously right twin, on every instruction set.
#include "kernels/warp.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "feedline/random.h"
#include "ops/affine.h"
#include "support/targets.h"
#include "synthetic/photo.h"

namespace feedline::test {
namespace {

using synthetic::Image;

struct Place {
  double x, y;
};

/// How far the kernel's floats may be from these doubles, in pixels.
constexpr double kSlack = 1e-3;

Place source_of(const Matrix& m, int row, int column) {
  const double u = column + 0.5;
  const double v = row + 0.5;
  const double w = m[6] * u + m[7] * v + m[8];
  return {(m[0] * u + m[1] * v + m[2]) / w, (m[3] * u + m[4] * v + m[5]) / w};
}

int position_of(Place place, Size input) {
  const auto [x, y] = place;
  if (!(x >= 0 && x < input.width && y >= 0 && y < input.height)) return -1;
  return static_cast<int>(y) * input.width + static_cast<int>(x);
}

/// So near a pixel's edge that rounding decides the side. A place right on one is not in doubt.
bool in_doubt(double coordinate) {
  const double gap = std::abs(std::remainder(coordinate, 1.0));
  return gap > 0 && gap < kSlack;
}

double weight(Interpolation interpolation, int pixel, double place) {
  const double t = std::abs(pixel + 0.5 - place);
  if (interpolation == Interpolation::kNearest) return pixel == std::floor(place) ? 1 : 0;
  if (interpolation == Interpolation::kBilinear) return std::max(0.0, 1 - t);
  if (t < 1) return 1 - 2 * t * t + t * t * t;
  return t < 2 ? 4 - 8 * t + 5 * t * t - t * t * t : 0;
}

/// Not rounded.
double level_at(const Image& image, Place place, int channel, Interpolation interpolation) {
  const auto [height, width] = image.size;
  double sum = 0;
  for (int y = static_cast<int>(place.y) - 2; y <= place.y + 2; ++y) {
    const double down = weight(interpolation, y, place.y);
    for (int x = static_cast<int>(place.x) - 2; x <= place.x + 2 && down != 0; ++x) {
      const int pixel = std::clamp(y, 0, height - 1) * width + std::clamp(x, 0, width - 1);
      sum +=
          down * weight(interpolation, x, place.x) * image.pixels[pixel * image.channels + channel];
    }
  }
  return std::clamp(sum, 0.0, 255.0);
}

struct Result {
  std::vector<std::uint8_t> levels;
  std::vector<std::int32_t> positions;

  bool operator==(const Result&) const = default;
};

Result run_kernel(Image image, const Warp& warp) {
  Result result;
  result.positions.resize(static_cast<std::size_t>(warp.size.height) * warp.size.width);
  result.levels.resize(result.positions.size() * image.channels);
  warp_pixels({image.pixels.data(), image.size, image.channels}, warp,
              {result.levels.data(), warp.size, image.channels});
  warp_positions(image.size, warp, result.positions);
  return result;
}

/// Returns how many pixels from inside the image it compared.
int check(const Image& image, const Warp& warp) {
  const Result result = run_kernel(image, warp);
  on_each_target([&] { EXPECT_TRUE(run_kernel(image, warp) == result); });
  int inside = 0;
  int misplaced = 0;
  double worst = 0;
  for (int pixel = 0; pixel < std::ssize(result.positions); ++pixel) {
    const Place place = source_of(warp.to_input, pixel / warp.size.width, pixel % warp.size.width);
    if (in_doubt(place.x) || in_doubt(place.y)) continue;
    const int position = position_of(place, image.size);
    inside += position >= 0;
    misplaced += position != result.positions[pixel];
    for (int channel = 0; channel < image.channels; ++channel) {
      const double exact =
          position < 0 ? warp.fill[channel] : level_at(image, place, channel, warp.interpolation);
      worst = std::max(worst, std::abs(result.levels[pixel * image.channels + channel] - exact));
    }
  }
  EXPECT_EQ(misplaced, 0);
  EXPECT_LT(worst, 0.5 + 255 * kSlack);
  return inside;
}

/// Often tiny, and sometimes wider than one of the kernel's runs.
Size any_size(Rng& rng) {
  const auto side = [&](int most) { return static_cast<int>(rng.integer(1, most)); };
  if (rng.chance(0.15)) return {side(6), 250 + side(300)};
  return rng.chance(0.3) ? Size(side(7), side(7)) : Size(side(40), side(40));
}

Image any_image(Rng& rng) {
  Image image = {.size = any_size(rng), .channels = rng.chance(0.5) ? 1 : 3, .pixels = {}};
  image.pixels.resize(image.size.height * image.size.width * image.channels);
  for (std::uint8_t& level : image.pixels) level = static_cast<std::uint8_t>(rng.bits());
  return image;
}

TEST(Warp, MatchesItsTwinOnEveryTarget) {
  int inside = 0;
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Rng rng(seed);
    const Image image = any_image(rng);
    // Right angles and whole shifts put sources exactly on pixels' edges and centres.
    const Affine exact = {.angle = 90.0 * rng.integer(0, 3), .translate = {1, -2}, .scale = 0.5};
    const Affine loose = {.angle = rng.uniform(-180, 180),
                          .translate = {rng.uniform(-3, 3), rng.uniform(-3, 3)},
                          .scale = rng.uniform(0.5, 3),
                          .shear = {rng.uniform(-30, 30), rng.uniform(-30, 30)}};
    Warp warp = affine_warp(image.size, rng.chance(0.2) ? exact : loose,
                            static_cast<Interpolation>(seed % 3), {7, 130, 255});
    if (rng.chance(0.3)) warp.size = any_size(rng);
    if (rng.chance(0.4)) {
      warp.to_input[6] = rng.uniform(-0.02, 0.02);
      warp.to_input[7] = rng.uniform(-0.02, 0.02);
    }
    inside += check(image, warp);
  }
  EXPECT_GT(inside, 20'000);
}

TEST(Warp, FillsWhatComesFromInfinityOrNowhere) {
  Rng rng(1);
  const Image image = any_image(rng);
  for (const Matrix& matrix :
       {Matrix{}, Matrix{1, 0, 0, 0, 1, 0, 0, 0, 0}, Matrix{1e38, 0, 0, 0, -1e38, 0, 0, 0, 1},
        Matrix{1, 0, 4294967296, 0, 1, 0, 0, 0, 1}}) {
    for (const int interpolation : {0, 1, 2}) {
      EXPECT_EQ(check(image, {matrix, 9, static_cast<Interpolation>(interpolation), {1, 2, 3}}), 0);
    }
  }
}

}  // namespace
}  // namespace feedline::test
