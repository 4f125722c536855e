// The main job, from C++:  example_quickstart FOLDER [DEVICE]
#include <feedline/feedline.h>

#include <array>
#include <iostream>

namespace fl = feedline;

int main(int argc, char** argv) try {
  if (argc < 2) throw fl::ConfigError("usage: example_quickstart FOLDER [DEVICE]");
  const std::array mean = {0.485, 0.456, 0.406};
  const std::array std = {0.229, 0.224, 0.225};

  fl::Loader loader(
      fl::ImageFolder(argv[1]),
      {fl::RandomResizedCrop(224), fl::RandomHorizontalFlip(), fl::Normalize(mean, std)},
      {.batch_size = 256, .shuffle = true, .seed = 7, .device = argc > 2 ? argv[2] : "auto"});
  std::cout << loader.explain();

  for (int epoch = 0; epoch < 2; ++epoch) {
    std::int64_t rows = 0;
    for (const fl::Batch& batch : loader.epoch()) {
      // A training step would read these, on the loader's device.
      [[maybe_unused]] const float* images = batch["image"].data<float>();
      [[maybe_unused]] const std::int64_t* labels = batch["label"].data<std::int64_t>();
      rows += batch.size();
    }
    std::cout << "epoch " << epoch << ": " << rows << " images\n";
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
