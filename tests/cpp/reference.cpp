#include "cpp/reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numbers>
#include <optional>
#include <vector>

namespace feedline::reference {
namespace {

using Painter = std::function<std::uint8_t(int row, int column, int channel)>;

Image paint(Size size, int channels, const Painter& level_at) {
  Image image = {size, channels, {}};
  for (int row = 0; row < size.height; ++row) {
    for (int column = 0; column < size.width; ++column) {
      for (int channel = 0; channel < channels; ++channel) {
        image.pixels.push_back(level_at(row, column, channel));
      }
    }
  }
  return image;
}

/// Bounces a position off the ends until it is inside. Nothing stands for the fill.
std::optional<int> fold(int position, int length, PaddingMode mode) {
  while (position < 0 || position >= length) {
    if (mode == PaddingMode::kConstant) return std::nullopt;
    const int edge = position < 0 ? 0 : length - 1;
    if (mode == PaddingMode::kEdge || length == 1) return edge;
    const int outwards = position < 0 ? -1 : 1;
    position = 2 * edge - position + (mode == PaddingMode::kSymmetric ? outwards : 0);
  }
  return position;
}

Image crop(const Image& image, const View& view) {
  return paint(view.window.size(), image.channels, [&](int row, int column, int channel) {
    const auto y = fold(view.window.top + row, image.size.height, view.padding_mode);
    const auto x = fold(view.window.left + column, image.size.width, view.padding_mode);
    return y && x ? image.at(*y, *x, channel) : view.fill.at(channel);
  });
}

double kernel(Filter filter, double distance) {
  const double x = std::abs(distance);
  if (filter.interpolation == Interpolation::kBilinear) return std::max(0.0, 1 - x);
  if (filter.interpolation == Interpolation::kLanczos) {
    const auto sinc = [](double t) { return t == 0 ? 1 : std::sin(t) / t; };
    return x < 3 ? sinc(std::numbers::pi * x) * sinc(std::numbers::pi * x / 3) : 0;
  }
  const double a = filter.antialias ? -0.5 : -0.75;
  if (x < 1) return (a + 2) * x * x * x - (a + 3) * x * x + 1;
  return x < 2 ? a * x * x * x - 5 * a * x * x + 8 * a * x - 4 * a : 0;
}

struct Tap {
  int input;
  double weight;
};

/// With antialiasing, Pillow's: the kernel widens, and taps beyond the ends are dropped. Without,
/// PyTorch's: those taps read the last sample.
std::vector<Tap> taps_around(double centre, double step, int inputs, Filter filter) {
  if (filter.interpolation == Interpolation::kNearest) return {{static_cast<int>(centre), 1}};
  const double stretch = filter.antialias ? std::max(step, 1.0) : 1;
  std::vector<Tap> taps;
  const int first = static_cast<int>(centre - 3 * stretch) - 1;
  for (int input = first; input < centre + 3 * stretch; ++input) {
    const int inside = std::clamp(input, 0, inputs - 1);
    if (input != inside && filter.antialias) continue;
    taps.push_back({inside, kernel(filter, (input + 0.5 - centre) / stretch)});
  }
  return taps;
}

/// Resizes each row, and transposes the result, so that two calls resize both axes.
Image resize_rows_and_transpose(const Image& image, int width, Filter filter) {
  const double step = static_cast<double>(image.size.width) / width;
  std::vector<std::vector<Tap>> taps;
  // Pillow adds up the steps, and the sum's rounding decides nearest's ties.
  for (double centre = step / 2; std::ssize(taps) < width; centre += step) {
    taps.push_back(taps_around(centre, step, image.size.width, filter));
  }
  return paint({width, image.size.height}, image.channels, [&](int column, int row, int channel) {
    double sum = 0;
    double weights = 0;
    for (const Tap& tap : taps[column]) {
      sum += tap.weight * image.at(row, tap.input, channel);
      weights += tap.weight;
    }
    return static_cast<std::uint8_t>(std::clamp(std::round(sum / weights), 0.0, 255.0));
  });
}

}  // namespace

Image apply(const View& view, const Image& image) {
  const Size size = view.size;
  const Image halfway = resize_rows_and_transpose(crop(image, view), size.width, view.filter);
  const Image resized = resize_rows_and_transpose(halfway, size.height, view.filter);
  return paint(size, image.channels, [&](int row, int column, int channel) {
    return resized.at(view.flip_vertical ? size.height - 1 - row : row,
                      view.flip_horizontal ? size.width - 1 - column : column, channel);
  });
}

double round_to(DType dtype, double value) {
  if (dtype == DType::kFloat32 || value == 0) return static_cast<float>(value);
  const bool is_half = dtype == DType::kFloat16;
  const int exponent = std::ilogb(value);
  const double spacing = std::ldexp(1.0, is_half ? std::max(exponent, -14) - 10 : exponent - 7);
  const double rounded = std::nearbyint(value / spacing) * spacing;
  return is_half && std::abs(rounded) > 65504 ? std::copysign(INFINITY, value) : rounded;
}

double read_float(DType dtype, const void* data, std::int64_t offset) {
  if (dtype == DType::kFloat32) return static_cast<const float*>(data)[offset];
  const std::uint32_t bits = static_cast<const std::uint16_t*>(data)[offset];
  if (dtype == DType::kBFloat16) return std::bit_cast<float>(bits << 16U);
  const int exponent = static_cast<int>(bits / 1024 % 32);
  const double fraction = bits % 1024;
  const double sign = bits >= 0x8000 ? -1 : 1;
  if (exponent == 31) return fraction == 0 ? sign * INFINITY : NAN;
  return sign * std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
}

Difference compare(const Image& first, const Image& second) {
  if (first.size != second.size || first.channels != second.channels) return {INFINITY, INFINITY};
  Difference difference;
  for (std::size_t at = 0; at < first.pixels.size(); ++at) {
    const double gap = std::abs(first.pixels[at] - second.pixels[at]);
    difference.largest = std::max(difference.largest, gap);
    difference.mean += gap / static_cast<double>(first.pixels.size());
  }
  return difference;
}

}  // namespace feedline::reference
