// Ops of your own, a lambda on a cv::Mat and a struct that fuses:  example_opencv_op FOLDER
#include <feedline/feedline.h>
#include <feedline/opencv.h>

#include <algorithm>
#include <iostream>
#include <opencv2/imgproc.hpp>

namespace fl = feedline;

namespace {

/// The largest square at the top left. Only that part of each JPEG is decoded.
struct CornerSquare final : fl::GeometricOp {
  fl::View view(fl::Size input, fl::Rng& /*rng*/) const override {
    const int side = std::min(input.height, input.width);
    return fl::View::crop({0, 0, side, side});
  }
  Work work() const override { return Work::kCrop; }
  std::string describe() const override { return "CornerSquare()"; }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw fl::ConfigError("usage: example_opencv_op FOLDER");
  cv::setNumThreads(0);
  const auto sometimes_median = [](fl::Pixels pixels, fl::Rng& rng) {
    cv::Mat image = fl::to_mat(pixels);
    if (rng.chance(0.5)) cv::medianBlur(image, image, 3);
  };

  fl::Loader loader(fl::ImageFolder(argv[1]),
                    {CornerSquare(), fl::Resize({128, 128}), sometimes_median},
                    {.batch_size = 16, .shuffle = true});
  std::cout << loader.explain();
  std::int64_t images = 0;
  for (const fl::Batch& batch : loader.epoch()) images += batch.size();
  std::cout << images << " images\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
