// Top-down pose estimation on COCO:  example_pose IMAGES KEYPOINTS_JSON [DEVICE]
#include <feedline/feedline.h>

#include <array>
#include <iostream>

namespace fl = feedline;

int main(int argc, char** argv) try {
  if (argc < 3) throw fl::ConfigError("usage: example_pose IMAGES KEYPOINTS_JSON [DEVICE]");
  const fl::Coco images(argv[1], argv[2], {.keypoints = true});
  const fl::PerObject people(images);
  fl::Loader loader(
      people,
      {fl::ObjectCrop({256, 192},
                      {.scale = {0.75, 1.25}, .shift = 0.1, .degrees = 45, .rotation_p = 0.6}),
       fl::RandomHorizontalFlip(),  // It also swaps the left and right points.
       fl::Normalize(std::array{0.485, 0.456, 0.406}, std::array{0.229, 0.224, 0.225})},
      {.batch_size = 64, .shuffle = true, .seed = 7, .device = argc > 3 ? argv[3] : "auto"});

  std::int64_t points = 0;
  for (const fl::Batch& batch : loader.epoch()) {
    // Of shape (rows, 1, points, 3). The loss ignores a point whose third number is 0.
    const fl::Tensor keypoints = batch["keypoints"].to_host();
    const float* numbers = keypoints.data<float>();
    const std::int64_t count = batch.size() * std::ssize(images.keypoint_names());
    for (std::int64_t point = 0; point < count; ++point) points += numbers[3 * point + 2] > 0;
  }
  std::cout << "trained on " << points << " points of " << people.size() << " people\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
