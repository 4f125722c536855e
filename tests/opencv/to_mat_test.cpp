// What an op does to the matrix from to_mat() reaches the image, or is an error.
#include <gmock/gmock.h>

#include <functional>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "cpp/batches.h"
#include "feedline/opencv.h"

namespace feedline::test {
namespace {

using Edit = std::function<void(cv::Mat& image)>;

std::vector<std::uint8_t> edited(const Edit& edit) {
  Image image = noise({12, 16}, 3, 1);
  const auto op = [&](Pixels pixels, Rng& /*rng*/) {
    cv::Mat view = to_mat(pixels);
    edit(view);
  };
  const Transform transform({op});
  const Tensor result = transform(Pixels{image.pixels.data(), {12, 16}, 3});
  return values_of<std::uint8_t>(result);
}

auto is_refused() {
  return testing::ThrowsMessage<DataError>(testing::HasSubstr("to_mat() another size or type"));
}

TEST(ToMat, ACallThatReallocatesTheViewFailsTheOp) {
  const std::vector<Edit> edits = {
      [](cv::Mat& image) {
        cv::resize(image, image, {8, 8});
      },
      [](cv::Mat& image) { cv::cvtColor(image, image, cv::COLOR_RGB2GRAY); },
      [](cv::Mat& image) { image.convertTo(image, CV_32F); },
      [](cv::Mat& image) { cv::rotate(image, image, cv::ROTATE_90_CLOCKWISE); },
      [](cv::Mat& image) { cv::copyMakeBorder(image, image, 1, 1, 1, 1, cv::BORDER_CONSTANT); },
      [](cv::Mat& image) {
        cv::resize(image.clone(), image, {8, 8});
      },
      [](cv::Mat& image) {
        cv::resize(image, image, {4, 3});
        cv::resize(image, image, {16, 12});
      }};
  for (const Edit& edit : edits) {
    EXPECT_THAT([&] { edited(edit); }, is_refused()) << &edit - edits.data();
    EXPECT_NO_THROW(edited([](cv::Mat& /*image*/) {}));
  }
}

TEST(ToMat, ALoaderReportsThatAtTheBatchAlsoForARedraw) {
  const auto op = [](Scene& scene, Rng& /*rng*/) {
    const Scene::Redraw redraw = scene.redraw(3);
    const cv::Mat from = to_mat(redraw.from);
    cv::Mat to = to_mat(redraw.to);
    cv::cvtColor(from, to, cv::COLOR_RGB2GRAY);
  };
  EXPECT_THAT([&] { load_one(pictures(1), {op}); }, is_refused());
}

TEST(ToMat, EditsInPlaceArriveWhateverBecomesOfOtherMatrices) {
  std::vector<std::uint8_t> expected = edited([](cv::Mat& /*image*/) {});
  for (std::uint8_t& level : expected) level = ~level;
  const std::vector<Edit> edits = {[](cv::Mat& image) { cv::bitwise_not(image, image); },
                                   [](cv::Mat& image) {
                                     cv::Mat floats;
                                     image.convertTo(floats, CV_32F, -1, 255);
                                     floats.convertTo(image, CV_8U);
                                   },
                                   [](cv::Mat& image) {
                                     cv::Mat gray =
                                         image;  // As OpenCV's feature detectors treat their input.
                                     cv::cvtColor(image, gray, cv::COLOR_RGB2GRAY);
                                     cv::bitwise_not(image, image);
                                   }};
  for (const Edit& edit : edits) EXPECT_EQ(edited(edit), expected) << &edit - edits.data();
}

}  // namespace
}  // namespace feedline::test
