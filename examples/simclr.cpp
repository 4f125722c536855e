// SimCLR's two views of each image:  example_simclr FOLDER [DEVICE]
#include <feedline/feedline.h>

#include <array>
#include <vector>

#include "run_recipe.h"

namespace fl = feedline;

std::vector<fl::AnyOp> recipe(int /*classes*/) {
  const fl::ColorJitter jitter({.brightness = 0.8, .contrast = 0.8, .saturation = 0.8, .hue = 0.2});
  const std::vector<fl::AnyOp> view = {fl::RandomResizedCrop(224), fl::RandomHorizontalFlip(),
                                       fl::RandomApply({jitter}, 0.8), fl::RandomGrayscale(0.2),
                                       fl::RandomApply({fl::GaussianBlur(23, {0.1, 2.0})}, 0.5)};
  // SimCLR's inputs run from 0 to 1.
  return {fl::Views({{"views", 2, view}}), fl::Normalize(std::array{0.0}, std::array{1.0})};
}

int main(int argc, char** argv) {
  return run_recipe(argc, argv, recipe, {"views"});
}
