// timm's ImageNet recipe, as DeiT uses it:  example_classification_timm FOLDER [DEVICE]
#include <feedline/feedline.h>

#include <array>
#include <vector>

#include "run_recipe.h"

namespace fl = feedline;

fl::AnyOp one_change(int magnitude) {
  return fl::RandAugment({.num_ops = 1,
                          .magnitude = magnitude,
                          .num_magnitude_bins = 11,
                          .interpolation = "bicubic",
                          .fill = {124, 116, 104}});
}

std::vector<fl::AnyOp> recipe(int classes) {
  // "rand-m9-mstd0.5-inc1" makes two changes, each half of the time, at about 9 of 10. The list of
  // changes is torchvision's here: timm's adds Invert and SolarizeAdd, and posterizes harder.
  const fl::RandomChoice change({one_change(8), one_change(9), one_change(10)}, {0.16, 0.68, 0.16});
  return {fl::RandomResizedCrop(224, {.interpolation = "bicubic"}),
          fl::RandomHorizontalFlip(),
          fl::RandomApply({change}, 0.5),
          fl::RandomApply({change}, 0.5),
          fl::Normalize(std::array{0.485, 0.456, 0.406}, std::array{0.229, 0.224, 0.225}),
          fl::RandomErasing(0.25, {.scale = {0.02, 1.0 / 3}, .value = "random"}),
          fl::RandomChoice({fl::MixUp({.alpha = 0.8, .num_classes = classes}),
                            fl::CutMix({.alpha = 1.0, .num_classes = classes})})};
}

int main(int argc, char** argv) {
  return run_recipe(argc, argv, recipe, {"image", "label"});
}
