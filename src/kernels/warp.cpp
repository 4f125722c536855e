#include "kernels/warp.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

namespace feedline {
namespace {

struct Place {
  double x, y;
};

std::optional<Place> source_of(const Matrix& m, Size input, int row, int column) {
  const double u = column + 0.5;
  const double v = row + 0.5;
  const double w = m[6] * u + (m[7] * v + m[8]);
  const double x = (m[0] * u + (m[1] * v + m[2])) / w;
  const double y = (m[3] * u + (m[4] * v + m[5])) / w;
  if (x >= 0 && x < input.width && y >= 0 && y < input.height) return Place{x, y};
  return {};
}

struct Taps {
  int first;
  int count;
  std::array<double, 4> weights;
};

Taps taps_at(double place, Interpolation interpolation) {
  if (interpolation == Interpolation::kNearest) return {static_cast<int>(place), 1, {1}};
  const int before = static_cast<int>(std::floor(place - 0.5));
  const double t = place - 0.5 - before;
  const double s = 1 - t;
  if (interpolation == Interpolation::kBilinear) return {before, 2, {s, t}};
  return {before - 1, 4, {-t * s * s, s + t * s * s, t + t * t * s, -t * t * s}};
}

std::uint8_t level_at(Pixels from, Place place, int channel, Interpolation interpolation) {
  const Taps across = taps_at(place.x, interpolation);
  const Taps down = taps_at(place.y, interpolation);
  double sum = 0;
  for (int j = 0; j < down.count; ++j) {
    const std::uint8_t* line =
        from.data + std::clamp(down.first + j, 0, from.size.height - 1) * from.row_bytes();
    for (int i = 0; i < across.count; ++i) {
      const int x = std::clamp(across.first + i, 0, from.size.width - 1);
      sum += down.weights[j] * across.weights[i] * line[x * from.channels + channel];
    }
  }
  return static_cast<std::uint8_t>(std::clamp(sum + 0.5, 0.0, 255.0));
}

}  // namespace

void warp_pixels(Pixels from, const Warp& warp, Pixels to) {
  std::uint8_t* out = to.data;
  for (int row = 0; row < to.size.height; ++row) {
    for (int column = 0; column < to.size.width; ++column) {
      const auto place = source_of(warp.to_input, from.size, row, column);
      for (int channel = 0; channel < from.channels; ++channel) {
        *out++ = place ? level_at(from, *place, channel, warp.interpolation) : warp.fill[channel];
      }
    }
  }
}

void warp_positions(Size input, const Warp& warp, std::span<std::int32_t> nearest) {
  auto out = nearest.begin();
  for (int row = 0; row < warp.size.height; ++row) {
    for (int column = 0; column < warp.size.width; ++column) {
      const auto place = source_of(warp.to_input, input, row, column);
      *out++ = place ? static_cast<int>(place->y) * input.width + static_cast<int>(place->x) : -1;
    }
  }
}

}  // namespace feedline
