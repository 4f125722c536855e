// Both ways are fixed-point arithmetic between tables, with OpenCV's numbers of fractional bits.
// Nothing less would do: in a dark colour, one step of a or b is many levels of RGB.
#include "kernels/lab.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace feedline {
namespace {

/// A row of a colour matrix, with 12 fractional bits.
using Weights = std::array<int, 3>;

constexpr int rounded_shift(int value, int bits) {
  return (value + (1 << (bits - 1))) >> bits;
}

constexpr int weighted(const Weights& weights, int first, int second, int third) {
  return weights[0] * first + weights[1] * second + weights[2] * third;
}

template <typename T, std::size_t kCount, typename Function>
std::array<T, kCount> rounded_table(const Function& function) {
  std::array<T, kCount> table = {};
  for (std::size_t i = 0; i < kCount; ++i) {
    table[i] = static_cast<T>(std::lrint(function(static_cast<double>(i))));
  }
  return table;
}

// CIE's curve is a cube root, with a straight foot below the cube of kKnee.
constexpr double kKnee = 6.0 / 29;
constexpr double kFootSlope = 841.0 / 108;
constexpr double kFootStart = 16.0 / 116;

/// Linear light goes up to kWhite here, and the curve has 15 fractional bits.
struct ToLabTables {
  static constexpr int kWhite = 255 * 8;

  std::array<std::uint16_t, 256> light = rounded_table<std::uint16_t, 256>([](double level) {
    const double share = level / 255;
    return kWhite * (share <= 0.04045 ? share / 12.92 : std::pow((share + 0.055) / 1.055, 2.4));
  });
  std::array<std::uint16_t, kWhite + 1> curve =
      rounded_table<std::uint16_t, kWhite + 1>([](double index) {
        const double x = index / kWhite;
        const bool is_foot = x < kKnee * kKnee * kKnee;
        // Two entries lie so near a tie that they are OpenCV's only by way of a float.
        return 32768 * static_cast<float>(is_foot ? x * kFootSlope + kFootStart : std::cbrt(x));
      });
};

/// The curve and X, Y and Z have 14 fractional bits here, and linear light has 12.
struct ToRgbTables {
  static constexpr int kOne = 1 << 14;

  static double curve_at(double lightness) { return (lightness * 100 / 255 + 16) / 116; }
  static int uncurved(int curve) {
    const int foot = curve * 108 / 841 - kOne * 16 / 116 * 108 / 841;
    return curve > 3390 ? (curve * curve >> 14) * curve >> 14 : foot;
  }

  std::array<std::int16_t, 256> curve_of_y =
      rounded_table<std::int16_t, 256>([](double lightness) { return kOne * curve_at(lightness); });
  std::array<std::int16_t, 256> y = rounded_table<std::int16_t, 256>([](double lightness) {
    const double curve = curve_at(lightness);
    return kOne * (curve > kKnee ? curve * curve * curve : (curve - kFootStart) / kFootSlope);
  });
  std::array<std::uint8_t, 4096> level = rounded_table<std::uint8_t, 4096>([](double light) {
    const double share = light / 4096;
    return 255 * (share <= 0.0031308 ? share * 12.92 : 1.055 * std::pow(share, 1 / 2.4) - 0.055);
  });
};

}  // namespace

void rgb_to_lab(Pixels pixels) {
  static const ToLabTables tables;
  // sRGB's matrix, with each row divided by that of the white D65.
  constexpr std::array<Weights, 3> kToXyz = {
      {{1777, 1541, 778}, {871, 2929, 296}, {73, 448, 3575}}};
  constexpr int kBlack = (16 * 255 * 32768 + 50) / 100;
  const std::uint8_t* const end = pixels.data + pixels.bytes();
  for (std::uint8_t* pixel = pixels.data; pixel < end; pixel += 3) {
    const int red = tables.light[pixel[0]];
    const int green = tables.light[pixel[1]];
    const int blue = tables.light[pixel[2]];
    const int x = tables.curve[rounded_shift(weighted(kToXyz[0], red, green, blue), 12)];
    const int y = tables.curve[rounded_shift(weighted(kToXyz[1], red, green, blue), 12)];
    const int z = tables.curve[rounded_shift(weighted(kToXyz[2], red, green, blue), 12)];
    pixel[0] = rounded_shift((116 * 255 + 50) / 100 * y - kBlack, 15);
    pixel[1] = rounded_shift(500 * (x - y), 15) + 128;
    pixel[2] = rounded_shift(200 * (y - z), 15) + 128;
  }
}

void lab_to_rgb(Pixels pixels) {
  static const ToRgbTables tables;
  constexpr std::array<Weights, 3> kToRgb = {
      {{12615, -6296, -2223}, {-3773, 7684, 185}, {217, -836, 4715}}};
  constexpr int kOne = ToRgbTables::kOne;
  const std::uint8_t* const end = pixels.data + pixels.bytes();
  for (std::uint8_t* pixel = pixels.data; pixel < end; pixel += 3) {
    const int curve = tables.curve_of_y[pixel[0]];
    // These are (a - 128) / 500 and (b - 128) / 200.
    const int a = ((pixel[1] * 268435 + 128) >> 13) - 128 * kOne / 500;
    const int b = ((pixel[2] * 41943 + 16) >> 9) - 128 * kOne / 200 + 1;
    const int x = ToRgbTables::uncurved(curve + a);
    const int y = tables.y[pixel[0]];
    const int z = ToRgbTables::uncurved(curve - b);
    for (int channel = 0; channel < 3; ++channel) {
      const int light = rounded_shift(weighted(kToRgb[channel], x, y, z), 14);
      pixel[channel] = tables.level[std::clamp(light, 0, 4095)];
    }
  }
}

}  // namespace feedline
