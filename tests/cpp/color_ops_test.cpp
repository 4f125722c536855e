// What the colour ops ask of a scene. The Python tests compare their pixels with torchvision's.
#include <gtest/gtest.h>

#include <numeric>
#include <set>
#include <sstream>

#include "feedline/ops/color.h"
#include "feedline/ops/policies.h"
#include "feedline/ops/timm.h"

namespace feedline::test {
namespace {

/// Notes each request in a word.
class NotingScene final : public Scene {
 public:
  explicit NotingScene(int channels) : channels_(channels) {
    std::iota(levels_.begin(), levels_.end(), 0);
    for (std::uint8_t& level : levels_) level = 40 + level / 2;
  }

  Size size() const override { return kSide; }
  int channels() const override { return channels_; }
  void apply(const View& /*view*/) override { notes += "view "; }
  void apply(const Warp& /*warp*/) override { notes += "warp "; }
  void apply(const LevelTable& /*table*/) override { notes += "table "; }
  Pixels pixels() override {
    notes += "pixels ";
    return {levels_.data(), kSide, channels_};
  }
  Redraw redraw(int channels) override {
    notes += "redraw ";
    return {{levels_.data(), kSide, channels_}, {spare_.data(), kSide, channels}};
  }
  std::span<Box> boxes() override { return {}; }
  void keep_boxes(std::span<const std::uint8_t> /*keep*/) override { notes += "boxes "; }

  std::string notes;

 private:
  static constexpr int kSide = 24;
  int channels_;
  std::array<std::uint8_t, 3 * kSide* kSide> levels_ = {};
  std::array<std::uint8_t, 3 * kSide* kSide> spare_ = {};
};

using Requests = std::set<std::string>;

Requests requests(const SceneOp& op, int channels = 3) {
  Requests all;
  for (int key = 0; key < 200; ++key) {
    NotingScene scene(channels);
    Rng rng(key);
    op.run(scene, rng);
    all.insert(scene.notes);
  }
  return all;
}

TEST(ColorOps, OneThatChangesNothingAsksForNothing) {
  const Requests nothing = {""};
  EXPECT_EQ(requests(ColorJitter()), nothing);
  EXPECT_EQ(requests(ColorJitter({.saturation = 0.5, .hue = {-0.1, 0.2}}), 1), nothing);
  EXPECT_EQ(requests(RandomPhotometricDistort({.p = 0})), nothing);
  EXPECT_EQ(requests(PillowGaussianBlur({.radius = {0, 0.01}, .p = 1})), nothing);
  EXPECT_EQ(requests(TimmRandAugment({.p = 0, .interpolation = "bicubic"})), nothing);
  EXPECT_EQ(requests(Grayscale(), 1), nothing);
  EXPECT_EQ(requests(RandomGrayscale(1), 1), nothing);
  EXPECT_EQ(requests(GaussianBlur(23, {0.1, 0.2})), nothing);
  EXPECT_EQ(requests(GaussianBlur({1, 1})), nothing);
  EXPECT_EQ(requests(RandomEqualize(0)), nothing);
  EXPECT_EQ(requests(RandomPosterize(8, 1)), nothing);
  EXPECT_EQ(requests(RandomSolarize(256, 1)), nothing);
  EXPECT_EQ(requests(RandomAdjustSharpness(1, 1)), nothing);
  EXPECT_EQ(requests(RandAugment({.num_ops = 0})), nothing);
}

TEST(ColorOps, PointOperationsAreTablesThatCanMerge) {
  const auto expect_table = [](const SceneOp& op) {
    EXPECT_EQ(requests(op), Requests{"table "}) << op.describe();
    EXPECT_EQ(op.work(), SceneOp::Work::kLevels) << op.describe();
  };
  expect_table(RandomInvert(1));
  expect_table(RandomSolarize(128, 1));
  expect_table(RandomPosterize(4, 1));
}

TEST(ColorOps, APolicyMovesPixelsThroughTheScene) {
  EXPECT_EQ(requests(RandAugment({.num_ops = 1})),
            (Requests{"", "view ", "warp ", "table ", "pixels ", "pixels table ", "redraw "}));
  EXPECT_EQ(requests(RandAugment({.num_ops = 1, .magnitude = 0})),
            (Requests{"", "table ", "pixels table "}));
}

TEST(ColorOps, AugMixChangesPixelsAndMovesNoMaskOrBox) {
  Requests kinds;
  for (const std::string& request : requests(AugMix())) {
    std::istringstream words(request);
    for (std::string word; words >> word;) kinds.insert(word);
  }
  EXPECT_EQ(kinds, (Requests{"pixels", "redraw", "table"}));
}

}  // namespace
}  // namespace feedline::test
