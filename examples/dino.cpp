// DINO's multi-crop, ten views from one decode:  example_dino FOLDER [DEVICE]
#include <feedline/feedline.h>

#include <array>
#include <vector>

#include "run_recipe.h"

namespace fl = feedline;

std::vector<fl::AnyOp> view(int side, std::array<double, 2> scale, double blur, double solarize) {
  const fl::ColorJitter jitter({.brightness = 0.4, .contrast = 0.4, .saturation = 0.2, .hue = 0.1});
  return {fl::RandomResizedCrop(side, {.scale = scale, .interpolation = "bicubic"}),
          fl::RandomHorizontalFlip(),
          fl::RandomApply({jitter}, 0.8),
          fl::RandomGrayscale(0.2),
          fl::RandomApply({fl::GaussianBlur(23)}, blur),
          fl::RandomSolarize(128, solarize)};
}

std::vector<fl::AnyOp> recipe(int /*classes*/) {
  // The two global views differ in how often they are blurred and solarized, so each is a group.
  return {fl::Views({{"first", 1, view(224, {0.4, 1.0}, 1.0, 0)},
                     {"second", 1, view(224, {0.4, 1.0}, 0.1, 0.2)},
                     {"local", 8, view(96, {0.05, 0.4}, 0.5, 0)}}),
          fl::Normalize(std::array{0.485, 0.456, 0.406}, std::array{0.229, 0.224, 0.225})};
}

int main(int argc, char** argv) {
  return run_recipe(argc, argv, recipe, {"first", "second", "local"});
}
