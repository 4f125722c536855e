// timm's ImageNet recipe, as DeiT uses it:  example_classification_timm FOLDER [DEVICE]
#include <feedline/feedline.h>

#include <array>
#include <vector>

#include "run_recipe.h"

namespace fl = feedline;

std::vector<fl::AnyOp> recipe(int classes) {
  // This is "rand-m9-mstd0.5-inc1", and fills with the mean colour.
  const fl::TimmRandAugment augment({.magnitude = 9,
                                     .magnitude_std = 0.5,
                                     .changes = "increasing",
                                     .interpolation = "bicubic",
                                     .fill = {124, 116, 104}});
  return {fl::RandomResizedCrop(224, {.interpolation = "bicubic"}),
          fl::RandomHorizontalFlip(),
          augment,
          fl::Normalize(std::array{0.485, 0.456, 0.406}, std::array{0.229, 0.224, 0.225}),
          fl::TimmRandomErasing(0.25, {.mode = "pixel"}),
          fl::RandomChoice({fl::MixUp({.alpha = 0.8, .num_classes = classes}),
                            fl::CutMix({.alpha = 1.0, .num_classes = classes})})};
}

int main(int argc, char** argv) {
  return run_recipe(argc, argv, recipe, {"image", "label"});
}
