// The planner and the fused pass against the reference, on every instruction set.
#include <gtest/gtest.h>

#include <sstream>

#include "cpp/batches.h"
#include "cpp/reference.h"
#include "cpp/user_ops.h"
#include "support/targets.h"

namespace feedline::test {
namespace {

constexpr std::array<Layout, 3> kLayouts = {Layout::kNCHW, Layout::kNHWC, Layout::kChannelsLast};

/// An op list under construction, and what the reference makes of it.
class Trial {
 public:
  explicit Trial(const Image& input) : input_(input), expected_(input) {
    story_ << input.size.height << "x" << input.size.width << "x" << input.channels;
  }

  Size size() const { return expected_.size; }

  Trial& add(const View& view) {
    ops_.emplace_back(FixedView(view));
    expected_ = reference::apply(view, expected_);
    const Rect& window = view.window;
    if (view.size != window.size() && view.filter.interpolation != Interpolation::kNearest) {
      ++filters_;
    }
    story_ << "\n  " << window.height << "x" << window.width << " at " << window.top << ","
           << window.left << " " << Choice(view.padding_mode).name() << " -> " << view.size.height
           << "x" << view.size.width << " " << Choice(view.filter.interpolation).name()
           << (view.filter.antialias ? " antialiased" : "") << ", flips " << view.flip_horizontal
           << view.flip_vertical;
    return *this;
  }

  void add_inversion() {
    ops_.emplace_back(invert());
    for (std::uint8_t& level : expected_.pixels) level = 255 - level;
    story_ << "\n  invert";
  }

  /// Only filtering may differ from the reference, by the rounding of its two passes. Instruction
  /// sets and layouts may not differ from each other at all.
  void check() const {
    SCOPED_TRACE(story_.str());
    const FunctionSource source = one_image(input_);
    const Image result = load_image(source, ops_);
    const reference::Difference difference = reference::compare(result, expected_);
    EXPECT_LE(difference.largest, 2 * filters_);
    if (result.pixels.size() >= 1000) {
      EXPECT_LE(difference.mean, 0.35 * filters_);
    }
    on_each_target([&] {
      for (const Layout layout : {Layout::kNCHW, Layout::kChannelsLast}) {
        EXPECT_EQ(reference::compare(load_image(source, ops_, layout), result).largest, 0);
      }
    });
  }

 private:
  Image input_;
  Image expected_;
  std::vector<AnyOp> ops_;
  int filters_ = 0;
  std::ostringstream story_;
};

int between(Rng& rng, int low, int high) {
  return static_cast<int>(rng.integer(low, high));
}

/// Often tiny, since the edge cases lie there.
Size any_size(Rng& rng) {
  const auto side = [&] { return between(rng, 1, rng.chance(0.25) ? 4 : 90); };
  return {side(), side()};
}

View any_view(Size input, Rng& rng) {
  View view = View::whole(input);
  Rect& window = view.window;
  if (rng.chance(0.3)) {
    const Size size = any_size(rng);
    window = {between(rng, -20, input.height), between(rng, -20, input.width), size.height,
              size.width};
  } else if (rng.chance(0.6)) {
    window.top = between(rng, 0, input.height - 1);
    window.left = between(rng, 0, input.width - 1);
    window.height = between(rng, 1, input.height - window.top);
    window.width = between(rng, 1, input.width - window.left);
  }
  view.size = rng.chance(0.5) ? any_size(rng) : window.size();
  view.flip_horizontal = rng.chance(0.3);
  view.flip_vertical = rng.chance(0.3);
  view.filter = {static_cast<Interpolation>(between(rng, 0, 2)), rng.chance(0.7)};
  view.padding_mode = static_cast<PaddingMode>(between(rng, 0, 3));
  if (rng.chance(0.5)) view.fill = {200, 100, 50};
  return view;
}

TEST(FusedPass, MatchesTheReferenceOnRandomViews) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    Rng rng(seed);
    Trial trial(noise(any_size(rng), seed % 4 == 0 ? 1 : 3, seed));
    for (int steps = between(rng, 0, 4); steps > 0; --steps) {
      if (rng.chance(0.15)) trial.add_inversion();
      trial.add(any_view(trial.size(), rng));
    }
    trial.check();
  }
}

TEST(FusedPass, MatchesTheReferenceOnRandomListsOfBuiltInOps) {
  for (int seed = 0; seed < 100 && !HasFailure(); ++seed) {
    Rng rng(seed);
    Trial trial(noise(any_size(rng), 3, seed));
    for (int steps = between(rng, 1, 5); steps > 0; --steps) {
      const std::array<Shared<GeometricOp>, 6> choices = {
          RandomResizedCrop(any_size(rng)),
          Resize(between(rng, 1, 60), {.max_size = 100}),
          CenterCrop(any_size(rng)),
          RandomCrop(any_size(rng), {.padding = 3, .pad_if_needed = true, .fill = seed}),
          RandomHorizontalFlip(),
          RandomVerticalFlip()};
      trial.add(choices.at(between(rng, 0, 5))->view(trial.size(), rng));
    }
    trial.check();
  }
}

TEST(FusedPass, MatchesTheReferenceAtExtremeScales) {
  const std::vector<std::pair<Size, Size>> resizes = {
      {{1, 1}, {1, 1}},       {{1, 1}, {70, 33}},   {{70, 33}, {1, 1}},    {{3, 20000}, {24, 24}},
      {{20000, 3}, {24, 24}}, {{3, 20000}, {2, 1}}, {{20000, 3}, {1, 2}},  {{2, 3}, {3, 2000}},
      {{3, 2}, {2000, 3}},    {{600, 700}, {7, 9}}, {{40, 513}, {40, 64}}, {{65, 40}, {64, 40}}};
  for (const auto& [from, to] : resizes) {
    const Image image = noise(from, 3, 1);
    for (const Filter filter :
         {Filter{Interpolation::kNearest}, Filter{Interpolation::kBilinear},
          Filter{Interpolation::kBicubic}, Filter{Interpolation::kBicubic, /*antialias=*/false},
          Filter{Interpolation::kLanczos}, Filter{Interpolation::kLanczos, /*antialias=*/false}}) {
      Trial(image).add({.window = View::whole(from).window, .size = to, .filter = filter}).check();
    }
  }
}

TEST(FusedPass, MatchesTheReferenceAtEveryRatioThatChangesTheNumberOfTaps) {
  for (int width = 10; width <= 400 && !HasFailure(); width += 7) {
    for (const Interpolation kind :
         {Interpolation::kBilinear, Interpolation::kBicubic, Interpolation::kLanczos}) {
      const View view = {.window = {0, 0, 3, width}, .size = {2, 37}, .filter = {kind}};
      Trial(noise({3, width}, 3, width)).add(view).check();
    }
  }
}

TEST(FusedPass, KeepsAFlatImageFlatAtAnyScale) {
  for (const int level : {0, 1, 128, 254, 255}) {
    for (const Size size : {Size(3, 20000), Size(9001, 2), Size(300, 301), Size(2, 2)}) {
      Image flat = noise(size, 1, 0);
      flat.pixels.assign(flat.pixels.size(), level);
      for (const char* filter : {"bilinear", "bicubic"}) {
        const Image result = load_image(one_image(flat), {Resize({5, 5}, {filter})});
        EXPECT_EQ(result.pixels, std::vector<std::uint8_t>(25, level))
            << size.height << "x" << size.width << " " << filter;
      }
    }
  }
}

TEST(FusedPass, TapsStopAtTheEdgeOfAnEarlierCropAndPassThatOfALaterOne) {
  const Image framed = {{1, 8}, 1, {255, 255, 0, 0, 0, 0, 255, 255}};
  EXPECT_EQ(load_image(one_image(framed), {CenterCrop({1, 4}), Resize({1, 2})}).pixels,
            (std::vector<std::uint8_t>{0, 0}));
  EXPECT_EQ(load_image(one_image(framed), {Resize({1, 4}), CenterCrop({1, 2})}).pixels,
            (std::vector<std::uint8_t>{32, 32}));  // The outermost tap weighs an eighth.
}

/// Every level in every channel, at a width that leaves a partial vector.
Image all_levels(int channels) {
  Image image = noise({7, 37}, channels, 0);
  for (std::size_t at = 0; at < image.pixels.size(); ++at) {
    image.pixels[at] = static_cast<std::uint8_t>(at / channels + at % channels * 85);
  }
  return image;
}

void check_conversion(const Image& image, const Conversion& conversion, Layout layout) {
  const Tensor tensor = load_one(one_image(image), {FixedConversion(conversion)}, layout)["image"];
  ASSERT_EQ(tensor.dtype(), conversion.dtype);
  for (int pixel = 0; pixel < image.size.height * image.size.width; ++pixel) {
    const int row = pixel / image.size.width;
    const int column = pixel % image.size.width;
    for (int channel = 0; channel < image.channels; ++channel) {
      const float level = image.at(row, column, channel);
      const float value = (level - conversion.offset[channel]) * conversion.scale[channel];
      ASSERT_EQ(reference::read_float(conversion.dtype, tensor.raw_data(),
                                      offset_of(tensor, layout, row, column, channel)),
                reference::round_to(conversion.dtype, value))
          << "level " << level << " of channel " << channel << " in " << Choice(layout).name()
          << " " << Choice(conversion.dtype).name();
    }
  }
}

TEST(Levels, EachBecomesTheNearestValueOfEveryTypeInEveryLayout) {
  on_each_target([] {
    for (const DType dtype : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
      for (const Layout layout : kLayouts) {
        check_conversion(all_levels(3), {{123.7F, 116.3F, 0}, {0.0171F, -0.0175F, 1}, dtype},
                         layout);
        // In float16: subnormal, overflowing, and on ties, which bfloat16 meets too.
        check_conversion(all_levels(3), {{128, 128, -2048}, {7e-7F, 700, 1}, dtype}, layout);
        check_conversion(all_levels(1), {{127.5F}, {0.03F}, dtype}, layout);
      }
    }
  });
}

TEST(Levels, NormalizeIncludesTheDivisionBy255) {
  const Image pixel = {{1, 1}, 3, {0, 51, 255}};
  const Batch batch = load_one(one_image(pixel), {Normalize({0.5, 0.1, 0.25}, {0.25, 0.5, 1.5})});
  const std::vector<float> values = values_of<float>(batch["image"]);
  EXPECT_NEAR(values[0], -2.0, 1e-6);
  EXPECT_NEAR(values[1], 0.2, 1e-6);
  EXPECT_NEAR(values[2], 0.5, 1e-6);
}

TEST(Levels, PixelsAreRoundedToUint8BeforeTheyAreConverted) {
  const FunctionSource source = one_image(noise({50, 61}, 3, 0));
  const std::vector<std::uint8_t> levels = load_image(source, {Resize(21)}).pixels;
  const Batch batch = load_one(source, {Resize(21), FixedConversion({{0}, {1}})}, Layout::kNHWC);
  EXPECT_EQ(values_of<float>(batch["image"]), std::vector<float>(levels.begin(), levels.end()));
}

/// FNV-1a of every byte that an epoch of pictures gives.
std::uint64_t digest_of(const std::vector<AnyOp>& ops) {
  Loader loader(pictures(64), ops, {.batch_size = 8, .seed = 7});
  std::uint64_t digest = 0xcbf29ce484222325U;
  for (const Row& row : rows_of(loader)) {
    for (const unsigned char byte : row.bytes) digest = (digest ^ byte) * 0x100000001b3U;
  }
  return digest;
}

// The other tests compare the instruction sets of one machine. These numbers tie x86-64 to aarch64.
TEST(Golden, Pixels) {
  const RandomResizedCrop crop(24);
  on_each_target([&] {
    EXPECT_EQ(digest_of({crop, RandomHorizontalFlip(), Normalize(0.45, 0.22)}),
              0xd9acbbdaa7abc9acU);
    EXPECT_EQ(digest_of({Resize({9, 50}, {"lanczos"}), Normalize(0.45, 0.22, "float16")}),
              0x6d7caa132af66fe0U);
    EXPECT_EQ(digest_of({crop, RandomRotation(30, {"bicubic"}), RandomPerspective()}),
              0xfd4454ac236c10b0U);
    EXPECT_EQ(digest_of({crop, ColorJitter({0.4, 0.4, 0.4, 0.1}), GaussianBlur(5)}),
              0x75d36cbbb8558e99U);
    EXPECT_EQ(digest_of({crop, TimmRandAugment(), TrivialAugmentWide()}), 0x9f5050365ae0a0a3U);
  });
}

TEST(Layouts, HaveTheirShapesAndStrides) {
  const auto shape_and_strides = [](const char* layout) {
    Loader loader(pictures(2), {Resize({4, 5})}, {.batch_size = 2, .layout = layout});
    const Tensor images = loader.peek().value()["image"];
    return std::vector<Shape>{images.shape(), images.strides()};
  };
  EXPECT_EQ(shape_and_strides("NCHW"), (std::vector<Shape>{{2, 3, 4, 5}, {60, 20, 5, 1}}));
  EXPECT_EQ(shape_and_strides("NHWC"), (std::vector<Shape>{{2, 4, 5, 3}, {60, 15, 3, 1}}));
  EXPECT_EQ(shape_and_strides("channels_last"), (std::vector<Shape>{{2, 3, 4, 5}, {60, 1, 15, 3}}));
}

}  // namespace
}  // namespace feedline::test
