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

// These give ImageEnhance's levels bit for bit, where those above may be one off.
void enhance_brightness(Scene& scene, float factor);
void enhance_contrast(Scene& scene, float factor);
void enhance_color(Scene& scene, float factor);
void enhance_sharpness(Scene& scene, float factor);
/// Pillow's round trip through HSV, with `steps` added to the hue modulo 256. The trip changes
/// colours even if `steps` is 0. A grey image stays as it is.
void shift_hue_as_pillow(Scene& scene, int steps);
/// ImageFilter.GaussianBlur, bit for bit. The radii are standard deviations, from 0 to
/// kMaxBlurRadius.
void blur_as_pillow(Scene& scene, float radius_x, float radius_y);

void to_grayscale(Scene& scene, int channels);
void invert(Scene& scene);
void solarize(Scene& scene, double threshold);
/// timm's SolarizeAdd: adds `amount` to the levels below 128.
void lift_dark_levels(Scene& scene, int amount);
void posterize(Scene& scene, int bits);
void autocontrast(Scene& scene);
void equalize(Scene& scene);

}  // namespace feedline
