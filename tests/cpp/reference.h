// The slow, obviously right twin of the fused pass: each step makes a whole new image, in doubles.
#pragma once

#include <cstdint>

#include "feedline/dtype.h"
#include "feedline/view.h"
#include "synthetic/photo.h"

namespace feedline::reference {

using synthetic::Image;

Image apply(const View& view, const Image& image);

/// `value` rounded to the nearest that a float type holds, ties to even.
double round_to(DType dtype, double value);
/// What element `offset` of an array of a float type stands for.
double read_float(DType dtype, const void* data, std::int64_t offset);

/// In levels. Infinite for images of different shapes.
struct Difference {
  double largest = 0;
  double mean = 0;
};
Difference compare(const Image& first, const Image& second);

}  // namespace feedline::reference
