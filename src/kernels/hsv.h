#pragma once

#include "feedline/scene.h"

namespace feedline {

/// In the units of OpenCV's 8-bit HSV: hue goes round at 180, and the others end at 255.
struct HsvShift {
  int hue = 0;
  int saturation = 0;
  int value = 0;
};

/// Takes RGB pixels to that HSV, adds `shift`, and takes them back. Grey gains no saturation.
void shift_hsv(Pixels pixels, HsvShift shift);

}  // namespace feedline
