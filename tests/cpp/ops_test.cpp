// The built-in ops' geometry and arguments, users' ops, and the shape of an op list.
#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "cpp/batches.h"
#include "cpp/user_ops.h"
#include "support/environment.h"
#include "support/throws.h"

namespace feedline::test {
namespace {

View view_of(const GeometricOp& op, Size input, int key = 0) {
  Rng rng(key);
  return op.view(input, rng);
}

TEST(Resize, ScalesTheShortSideAndCapsTheLong) {
  EXPECT_EQ(view_of(Resize(256), {375, 500}).size, Size(256, 341));
  EXPECT_EQ(view_of(Resize(256), {500, 375}).size, Size(341, 256));
  EXPECT_EQ(view_of(Resize(256, {.max_size = 300}), {375, 500}).size, Size(225, 300));
  EXPECT_EQ(view_of(Resize(std::nullopt, {.max_size = 100}), {375, 500}).size, Size(75, 100));
  EXPECT_EQ(view_of(Resize(8, {.max_size = 100}), {3, 20000}).size, Size(1, 100));
  EXPECT_EQ(view_of(Resize({10, 20}), {375, 500}).size, Size(10, 20));
}

TEST(CenterCrop, RoundsHalvesToEvenAndPadsASmallImageWithBlack) {
  EXPECT_EQ(view_of(CenterCrop(4), {9, 11}).window, (Rect{2, 4, 4, 4}));
  EXPECT_EQ(load_image(one_image({{1, 1}, 1, {9}}), {CenterCrop({1, 4})}).pixels,
            (std::vector<std::uint8_t>{0, 9, 0, 0}));
}

TEST(RandomCrop, PadsInEachMode) {
  const auto padded = [](const char* mode) {
    const RandomCrop crop({1, 6}, {.padding = {2, 0, 1, 0}, .fill = 9, .padding_mode = mode});
    return load_image(one_image({{1, 3}, 1, {1, 2, 3}}), {crop}).pixels;
  };
  EXPECT_EQ(padded("constant"), (std::vector<std::uint8_t>{9, 9, 1, 2, 3, 9}));
  EXPECT_EQ(padded("edge"), (std::vector<std::uint8_t>{1, 1, 1, 2, 3, 3}));
  EXPECT_EQ(padded("reflect"), (std::vector<std::uint8_t>{3, 2, 1, 2, 3, 2}));
  EXPECT_EQ(padded("symmetric"), (std::vector<std::uint8_t>{2, 1, 1, 2, 3, 3}));
}

TEST(RandomCrop, ReachesEveryPlaceAndNoOther) {
  std::set<int> tops;
  std::set<int> lefts;
  const RandomCrop crop({4, 6}, {.padding = {0, 1}, .pad_if_needed = true});
  for (int key = 0; key < 200; ++key) {
    tops.insert(view_of(crop, {5, 4}, key).window.top);
    lefts.insert(view_of(crop, {5, 4}, key).window.left);
  }
  EXPECT_EQ(tops, (std::set{-1, 0, 1, 2}));
  EXPECT_EQ(lefts, (std::set{-2, -1, 0}));
}

TEST(RandomCrop, RefusesASmallImageUnlessToldToPad) {
  EXPECT_REFUSED(DataError, "pad_if_needed", load_one(pictures(1), {RandomCrop(64)}));
}

TEST(RandomResizedCrop, StaysInsideAnyImage) {
  for (const Size size : {Size(1, 1), Size(3, 20000), Size(20000, 3), Size(375, 500)}) {
    for (int key = 0; key < 200; ++key) {
      const Rect window = view_of(RandomResizedCrop(8), size, key).window;
      ASSERT_TRUE(window.top >= 0 && window.left >= 0 && window.height > 0 && window.width > 0);
      ASSERT_LE(window.top + window.height, size.height);
      ASSERT_LE(window.left + window.width, size.width);
    }
  }
  EXPECT_EQ(view_of(RandomResizedCrop(8), {3, 20000}).window, (Rect{0, 9998, 3, 4}));
}

TEST(Flips, EachTurnTheirOwnAxis) {
  const FunctionSource source = one_image({{2, 2}, 1, {1, 2, 3, 4}});
  const auto flipped = [&](const AnyOp& op) { return load_image(source, {op}).pixels; };
  EXPECT_EQ(flipped(RandomHorizontalFlip(1)), (std::vector<std::uint8_t>{2, 1, 4, 3}));
  EXPECT_EQ(flipped(RandomVerticalFlip(1)), (std::vector<std::uint8_t>{3, 4, 1, 2}));
  EXPECT_EQ(flipped(RandomHorizontalFlip(0)), (std::vector<std::uint8_t>{1, 2, 3, 4}));
}

TEST(BuiltInOps, RefuseWrongArguments) {
  EXPECT_REFUSED(ConfigError, "CenterCrop", CenterCrop(0));
  EXPECT_REFUSED(ConfigError, "Resize", Resize({8, -1}));
  EXPECT_REFUSED(ConfigError, "max_size", Resize(8, {.max_size = 8}));
  EXPECT_REFUSED(ConfigError, "max_size", Resize({8, 8}, {.max_size = 20}));
  EXPECT_REFUSED(ConfigError, "bicubic", Resize(8, {.interpolation = "cubic"}));
  EXPECT_REFUSED(ConfigError, "scale", RandomResizedCrop(8, {.scale = {1, 0.5}}));
  EXPECT_REFUSED(ConfigError, "ratio", RandomResizedCrop(8, {.ratio = {0, 1}}));
  EXPECT_REFUSED(ConfigError, "padding", RandomCrop(8, {.padding = -1}));
  EXPECT_REFUSED(ConfigError, "fill", RandomCrop(8, {.fill = 256}));
  EXPECT_REFUSED(ConfigError, "p must", RandomHorizontalFlip(1.5));
  EXPECT_REFUSED(ConfigError, "p must", RandomVerticalFlip(std::nan("")));
  EXPECT_REFUSED(ConfigError, "not zero", Normalize({0.5}, {0.0}));
  EXPECT_REFUSED(ConfigError, "1 or 3", Normalize({0.5, 0.5}, {1.0}));
  EXPECT_REFUSED(ConfigError, "dtype", Normalize({0.5}, {1.0}, "int8"));
}

TEST(BuiltInOps, TakeOneNumberWherePythonDoes) {
  EXPECT_EQ(Normalize(0.5, 0.25).describe(), Normalize({0.5}, std::array{0.25}).describe());
  EXPECT_EQ(GaussianBlur(3, 1.5).describe(), GaussianBlur({3, 3}, {1.5, 1.5}).describe());
  EXPECT_EQ(ScaleJitter(8).describe(), ScaleJitter({8, 8}).describe());
  EXPECT_THAT(RandomShortestSize(8).describe(), testing::HasSubstr("([8], "));
  EXPECT_THAT(RandomShortestSize({8, 9}).describe(), testing::HasSubstr("([8, 9], "));
}

TEST(Normalize, WarnsOfAMeanOnTheScaleOfLevels) {
  Warnings warnings;
  const Normalize mistaken({123.7, 116.3, 103.5}, {58.4});
  EXPECT_THAT(warnings.take(), testing::ElementsAre(testing::HasSubstr("0 to 255")));
}

TEST(OpList, OfTheWrongShapeIsAConfigError) {
  const Normalize normalize({0.5, 0.5, 0.5}, {1.0});
  const OnValues on_values([](const Tensor& /*image*/, Rng& /*rng*/) {});
  EXPECT_REFUSED(ConfigError, "Move it before", load_one(pictures(1), {normalize, Resize(8)}));
  EXPECT_REFUSED(ConfigError, "Move it before", load_one(pictures(1), {normalize, invert()}));
  EXPECT_REFUSED(ConfigError, "twice", load_one(pictures(1), {normalize, normalize}));
  EXPECT_REFUSED(ConfigError, "Put Normalize", load_one(pictures(1), {on_values}));
  EXPECT_REFUSED(ConfigError, "must derive", load_one(pictures(1), {Op()}));
  EXPECT_REFUSED(ConfigError, "images' 1", load_one(one_image(noise(4, 1, 0)), {normalize}));
  EXPECT_REFUSED(ConfigError, "must give float32",
                 load_one(pictures(1), {FixedConversion({{0}, {1}, DType::kInt32})}));
}

TEST(OpList, IsExplainedPassByPass) {
  const auto explained = [](const std::vector<AnyOp>& ops) {
    return Loader(pictures(1), ops, {.batch_size = 1}).explain();
  };
  EXPECT_THAT(explained(training_ops()),
              testing::ContainsRegex("one pass: RandomResizedCrop[^\n]*Flip[^\n]*Normalize"));
  EXPECT_THAT(explained({Resize(8), Resize(16), invert()}),
              testing::ContainsRegex("pass: Resize.8[^\n]*\n *one pass: Resize.16.*on pixels"));
}

TEST(UserOp, OnPixelsSeesTheOpsBeforeItAndIsSeenByThoseAfter) {
  const OnPixels mark_corner([](Pixels pixels, Rng& /*rng*/) {
    EXPECT_EQ(pixels.size, Size(1, 2));
    pixels.data[0] = 100;
  });
  const std::vector<AnyOp> ops = {CenterCrop({1, 2}), mark_corner, invert(),
                                  RandomHorizontalFlip(1)};
  EXPECT_EQ(load_image(one_image({{1, 4}, 1, {1, 2, 3, 4}}), ops).pixels,
            (std::vector<std::uint8_t>{252, 155}));
}

TEST(UserOp, OnValuesGetsChannelsHeightAndWidthInEveryLayout) {
  const OnValues mark([](const Tensor& image, Rng& /*rng*/) {
    EXPECT_EQ(image.shape(), (Shape{3, 4, 5}));
    const Shape& strides = image.strides();
    image.data<float>()[2 * strides[0] + strides[1] + 3 * strides[2]] += 1000;
  });
  const Image image = noise({4, 5}, 3, 0);
  for (const Layout layout : {Layout::kNCHW, Layout::kNHWC, Layout::kChannelsLast}) {
    const Tensor result =
        load_one(one_image(image), {FixedConversion({{0}, {1}}), mark}, layout)["image"];
    EXPECT_EQ(result.data<float>()[offset_of(result, layout, 1, 3, 2)], image.at(1, 3, 2) + 1000);
  }
}

TEST(UserOp, DrawsFromAGeneratorOfItsOwn) {
  const auto draw_into = [](int at) {
    return OnValues([at](const Tensor& image, Rng& rng) {
      image.data<float>()[at] = static_cast<float>(rng.uniform());
    });
  };
  const auto draws = [&](int threads) {
    const std::vector<AnyOp> ops = {CenterCrop(1), FixedConversion({{0}, {1}}), draw_into(0),
                                    draw_into(1), draw_into(2)};
    Loader loader(pictures(10), ops, {.batch_size = 10, .threads = threads});
    return values_of<float>(loader.peek().value()["image"]);
  };
  const std::vector<float> values = draws(1);
  EXPECT_EQ(std::set(values.begin(), values.end()).size(), 30);
  EXPECT_EQ(draws(7), values);
}

TEST(UserOp, ThatFailsOrAsksTheImpossibleIsADataError) {
  const auto load = [](const AnyOp& op) { load_one(pictures(1), {op}); };
  EXPECT_REFUSED(DataError, "row-0 (sample 0): oops",
                 load(OnPixels([](Pixels, Rng&) { throw std::logic_error("oops"); })));
  EXPECT_REFUSED(DataError, "impossible view", load(FixedView(View::crop({0, 0, 0, 4}))));
  EXPECT_REFUSED(DataError, "impossible view", load(FixedView({{0, 0, 4, 4}, {-1, 4}})));
  EXPECT_REFUSED(DataError, "megapixels", load(FixedView({{0, 0, 4, 4}, {20000, 20000}})));
}

TEST(UserOp, ThatBreaksItsWordOnTheSizeIsADataError) {
  struct Liar final : GeometricOp {
    View view(Size input, Rng& /*rng*/) const override { return View::whole(input); }
    std::optional<Size> output_size(std::optional<Size> /*input*/) const override { return 2; }
  };
  EXPECT_REFUSED(DataError, "promised", load_one(pictures(1), {Liar()}));
}

}  // namespace
}  // namespace feedline::test
