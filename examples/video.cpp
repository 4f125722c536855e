// Clips for action recognition, from class folders of videos:  example_video FOLDER [DEVICE]
#include <feedline/feedline.h>

#include <array>
#include <iostream>

namespace fl = feedline;

int main(int argc, char** argv) try {
  if (argc < 2) throw fl::ConfigError("usage: example_video FOLDER [DEVICE]");
  fl::Loader loader(
      fl::VideoFolder(argv[1]),
      {fl::Clip(16, {.step = 4}), fl::RandomResizedCrop(224), fl::RandomHorizontalFlip(),
       fl::Normalize(std::array{0.45}, std::array{0.225})},
      {.batch_size = 8, .shuffle = true, .device = argc > 2 ? argv[2] : "auto"});
  std::cout << loader.explain();

  for (const fl::Batch& batch : loader.epoch()) {
    std::cout << "video:";
    for (const std::int64_t extent : batch["video"].shape()) std::cout << ' ' << extent;
    std::cout << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
