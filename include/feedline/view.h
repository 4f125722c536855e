#pragma once

#include <array>
#include <cstdint>

#include "feedline/choice.h"

namespace feedline {

/// Height first, as in torchvision. A single number makes a square.
struct Size {
  constexpr Size() = default;
  constexpr Size(int side) : height(side), width(side) {}
  constexpr Size(int rows, int columns) : height(rows), width(columns) {}
  bool operator==(const Size&) const = default;

  int height = 0;
  int width = 0;
};

struct Rect {
  int top = 0;
  int left = 0;
  int height = 0;
  int width = 0;

  constexpr Size size() const { return {height, width}; }
  bool operator==(const Rect&) const = default;
};

/// Only resizes take kLanczos, which has three lobes as in Pillow.
enum class Interpolation : std::uint8_t { kNearest, kBilinear, kBicubic, kLanczos };
Spelling spelling(Interpolation);

struct Filter {
  Interpolation interpolation = Interpolation::kBilinear;
  bool antialias = true;
};

enum class PaddingMode : std::uint8_t { kConstant, kEdge, kReflect, kSymmetric };
Spelling spelling(PaddingMode);

using Color = std::array<std::uint8_t, 3>;

/// A geometric change, described instead of done: cut out `window`, resize it to `size`, then flip.
struct View {
  Rect window;  ///< It may reach outside the image, which is then padded.
  Size size;
  bool flip_horizontal = false;
  bool flip_vertical = false;
  Filter filter = {};
  PaddingMode padding_mode = PaddingMode::kConstant;
  Color fill = {};
  int mask_fill = 0;

  static constexpr View crop(Rect window) { return {window, window.size()}; }
  static constexpr View whole(Size image) { return crop({0, 0, image.height, image.width}); }
};

/// A projective map of the plane, row by row. It takes (x, y, 1), where a pixel's centre is at
/// (column + 0.5, row + 0.5). An affine one ends in 0, 0, 1.
using Matrix = std::array<double, 9>;

/// A geometric change that no View can describe.
struct Warp {
  Matrix to_input;  ///< Where each place in the result comes from.
  Size size;
  Interpolation interpolation = Interpolation::kNearest;
  Color fill = {};
  int mask_fill = 0;
};

}  // namespace feedline
