// The "dead leaves" model: discs fall on top of one another, small ones far more often than large.
#include "synthetic/photo.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "feedline/random.h"

namespace feedline::synthetic {
namespace {

/// In [-1, 1).
double noise(Rng& rng) {
  return static_cast<double>(static_cast<std::int64_t>(rng.bits())) * 0x1p-63;
}

void drop_leaf(Image& image, double radius, const std::array<double, 3>& tint, Rng& rng) {
  const double centre_y = (noise(rng) + 1) / 2 * image.size.height;
  const double centre_x = (noise(rng) + 1) / 2 * image.size.width;
  const double brightness = 120 + 90 * noise(rng);
  const double slope_y = 30 * noise(rng) / radius;
  const double slope_x = 30 * noise(rng) / radius;
  const double grain = 2 + 16 * std::pow(noise(rng), 2);
  std::array<double, 3> colour = tint;
  for (double& level : colour) level += brightness + 25 * noise(rng);

  const int bottom = std::min(image.size.height, static_cast<int>(centre_y + radius) + 1);
  for (int y = std::max(0, static_cast<int>(centre_y - radius)); y < bottom; ++y) {
    const double reach = std::sqrt(std::max(0.0, radius * radius - std::pow(y - centre_y, 2)));
    const int right = std::min(image.size.width, static_cast<int>(centre_x + reach) + 1);
    for (int x = std::max(0, static_cast<int>(centre_x - reach)); x < right; ++x) {
      const double shade = slope_y * (y - centre_y) + slope_x * (x - centre_x) + grain * noise(rng);
      std::uint8_t* pixel = &image.pixels[(static_cast<std::size_t>(y) * image.size.width + x) * 3];
      for (const double level : colour)
        *pixel++ = static_cast<std::uint8_t>(std::clamp(level + shade, 0.0, 255.0));
    }
  }
}

}  // namespace

Image make_photo(Size size, std::uint64_t seed) {
  Image image = {size, 3, std::vector<std::uint8_t>(std::size_t{3} * size.height * size.width)};
  Rng rng(seed);
  const std::array<double, 3> tint = {30 * noise(rng), 30 * noise(rng), 30 * noise(rng)};
  const double diagonal = std::hypot(size.height, size.width);
  drop_leaf(image, 2 * diagonal, tint, rng);
  for (int leaf = 4; leaf < 800; ++leaf)
    drop_leaf(image, diagonal * std::pow(leaf, -0.8), tint, rng);
  return image;
}

}  // namespace feedline::synthetic
