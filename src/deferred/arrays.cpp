#include "feedline/detail/deferred.h"
#include "kernels/opencv_hsv.h"
#include "kernels/opencv_resize.h"

namespace feedline::detail {

void resize_linear(Pixels from, std::ptrdiff_t stride, Pixels to) {
  resize_as_opencv(from.data, from.size, stride, to);
}

bool shift_hue_saturation_value(Pixels from, std::array<int, 3> shift, Pixels to) {
  return shift_hsv_as_opencv(from.data, {shift[0], shift[1], shift[2]}, to);
}

}  // namespace feedline::detail
