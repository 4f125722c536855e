// torchvision's ImageNet recipe:  example_classification_torchvision FOLDER [DEVICE]
#include <feedline/feedline.h>

#include <array>
#include <vector>

#include "run_recipe.h"

namespace fl = feedline;

std::vector<fl::AnyOp> recipe(int classes) {
  return {fl::RandomResizedCrop(176),
          fl::RandomHorizontalFlip(),
          fl::TrivialAugmentWide({.interpolation = "bilinear"}),
          fl::Normalize(std::array{0.485, 0.456, 0.406}, std::array{0.229, 0.224, 0.225}),
          fl::RandomErasing(0.1),
          fl::RandomChoice({fl::MixUp({.alpha = 0.2, .num_classes = classes}),
                            fl::CutMix({.alpha = 1.0, .num_classes = classes})})};
}

int main(int argc, char** argv) {
  return run_recipe(argc, argv, recipe, {"image", "label"});
}
