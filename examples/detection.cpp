// Detection on COCO:  example_detection IMAGES ANNOTATIONS [DEVICE]
#include <feedline/feedline.h>

#include <array>
#include <iostream>
#include <numeric>

namespace fl = feedline;

int main(int argc, char** argv) try {
  if (argc < 3) throw fl::ConfigError("usage: example_detection IMAGES ANNOTATIONS [DEVICE]");
  const fl::Coco source(argv[1], argv[2]);
  fl::Loader loader(
      source,
      {fl::RandomPhotometricDistort(), fl::RandomZoomOut({.fill = {124, 116, 104}}),
       fl::RandomIoUCrop(), fl::RandomHorizontalFlip(), fl::Resize(fl::Size(640, 640)),
       fl::SanitizeBoundingBoxes(),
       fl::Normalize(std::array{0.485, 0.456, 0.406}, std::array{0.229, 0.224, 0.225})},
      {.batch_size = 16, .shuffle = true, .seed = 7, .device = argc > 3 ? argv[3] : "auto"});

  std::int64_t objects = 0;
  for (const fl::Batch& batch : loader.epoch()) {
    // These are padded to the batch's longest list: (rows, longest, 4) and (rows, longest).
    [[maybe_unused]] const float* boxes = batch["boxes"].data<float>();
    [[maybe_unused]] const std::int64_t* labels = batch["labels"].data<std::int64_t>();
    const fl::Tensor counts = batch["boxes_count"].to_host();
    const std::int64_t* count = counts.data<std::int64_t>();
    objects = std::accumulate(count, count + batch.size(), objects);
  }
  std::cout << "trained on " << objects << " objects in " << source.size() << " images\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
