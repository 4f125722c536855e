// The maps of the plane that views and warps stand for.
#pragma once

#include "feedline/view.h"

namespace feedline {

inline constexpr Matrix kIdentity = {1, 0, 0, 0, 1, 0, 0, 0, 1};

struct Point {
  double x;
  double y;
};

/// Where each place in the input goes. The second throws DataError if the warp has no inverse.
Matrix forward_map(const View& view);
Matrix forward_map(const Warp& warp);

/// The map that applies `first` and then `second`.
Matrix compose(const Matrix& first, const Matrix& second);

Point map_point(const Matrix& map, Point point);

}  // namespace feedline
