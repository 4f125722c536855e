#include "scene/coordinates.h"

#include <cmath>
#include <utility>

#include "feedline/error.h"

namespace feedline {

Matrix forward_map(const View& view) {
  const auto along = [](int start, int length, int resized, bool flipped) {
    const double scale = static_cast<double>(resized) / length;
    return flipped ? std::pair(-scale, resized + start * scale) : std::pair(scale, -start * scale);
  };
  const Rect& window = view.window;
  const auto [scale_x, x] = along(window.left, window.width, view.size.width, view.flip_horizontal);
  const auto [scale_y, y] = along(window.top, window.height, view.size.height, view.flip_vertical);
  return {scale_x, 0, x, 0, scale_y, y, 0, 0, 1};
}

Matrix forward_map(const Warp& warp) {
  const auto at = [&](int row, int column) { return warp.to_input[row % 3 * 3 + column % 3]; };
  const auto cofactor = [&](int row, int column) {
    return at(row + 1, column + 1) * at(row + 2, column + 2) -
           at(row + 1, column + 2) * at(row + 2, column + 1);
  };
  const double determinant =
      at(0, 0) * cofactor(0, 0) + at(0, 1) * cofactor(0, 1) + at(0, 2) * cofactor(0, 2);
  Matrix inverse = {};
  for (int entry = 0; entry < 9; ++entry) {
    inverse[entry] = cofactor(entry % 3, entry / 3) / determinant;
    if (!std::isfinite(inverse[entry])) throw DataError("an op asked for a warp with no inverse");
  }
  return inverse;
}

Matrix compose(const Matrix& first, const Matrix& second) {
  Matrix product = {};
  for (int entry = 0; entry < 9; ++entry) {
    for (int term = 0; term < 3; ++term) {
      product[entry] += second[entry / 3 * 3 + term] * first[term * 3 + entry % 3];
    }
  }
  return product;
}

Point map_point(const Matrix& map, Point point) {
  const auto row = [&](int first) {
    return map[first] * point.x + map[first + 1] * point.y + map[first + 2];
  };
  return {row(0) / row(6), row(3) / row(6)};
}

}  // namespace feedline
