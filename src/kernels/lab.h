// Between sRGB and CIE L*a*b* in 8 bits, in place, with the same results as OpenCV. L goes from 0
// to 255, and a and b are raised by 128.
#pragma once

#include "feedline/scene.h"

namespace feedline {

void rgb_to_lab(Pixels pixels);
void lab_to_rgb(Pixels pixels);

}  // namespace feedline
