// Semantic segmentation:  example_segmentation IMAGES MASKS [DEVICE]
#include <feedline/feedline.h>

#include <array>
#include <iostream>
#include <map>
#include <span>

namespace fl = feedline;

int main(int argc, char** argv) try {
  if (argc < 3) throw fl::ConfigError("usage: example_segmentation IMAGES MASKS [DEVICE]");
  constexpr int kIgnored = 255;  // A loss would skip the padding.
  fl::Loader loader(
      fl::SegmentationFolder(argv[1], argv[2]),
      {fl::RandomResize(260, 1040),
       fl::RandomCrop(480, {.pad_if_needed = true, .fill = fl::Fill(0).with_mask(kIgnored)}),
       fl::RandomHorizontalFlip(),
       fl::Normalize(std::array{0.485, 0.456, 0.406}, std::array{0.229, 0.224, 0.225})},
      {.batch_size = 8, .shuffle = true, .seed = 7, .device = argc > 3 ? argv[3] : "auto"});

  std::map<std::int64_t, std::int64_t> areas;
  for (const fl::Batch& batch : loader.epoch()) {
    const fl::Tensor masks = batch["mask"].to_host();  // Of shape (rows, 480, 480).
    for (const auto number : std::span(masks.data<std::int64_t>(), masks.elements())) {
      ++areas[number];
    }
  }
  for (const auto& [number, area] : areas) {
    std::cout << "class " << number << ": " << area << " pixels\n";
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
