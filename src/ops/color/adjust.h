// Changes of colour by given amounts, which the ops and the policies share. One that would change
// nothing leaves the scene alone, and so costs no pass.
#pragma once

#include "feedline/scene.h"

namespace feedline {

inline constexpr double kMaxFactor = 100;  // The kernels leave room for a spread of as much.

// A factor is not negative, and 1 changes nothing.
void adjust_brightness(Scene& scene, double factor);
void adjust_contrast(Scene& scene, double factor);
void adjust_saturation(Scene& scene, double factor);
void adjust_sharpness(Scene& scene, double factor);
void adjust_hue(Scene& scene, double turns);

void to_grayscale(Scene& scene, int channels);
void invert(Scene& scene);
void solarize(Scene& scene, double threshold);
void posterize(Scene& scene, int bits);
void autocontrast(Scene& scene);
void equalize(Scene& scene);

}  // namespace feedline
