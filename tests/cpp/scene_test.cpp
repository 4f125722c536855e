// What the planner does with users' ops of every kind, and with masks and boxes.
#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "cpp/batches.h"
#include "cpp/user_ops.h"

namespace feedline::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;
using testing::ThrowsMessage;

int draw(Rng& rng, int low, int high) {
  return static_cast<int>(rng.integer(low, high));
}

/// It fills the image and the mask alike, and resizes both by the nearest pixel.
View any_view(Size input, Rng& rng) {
  const auto level = static_cast<std::uint8_t>(rng.bits());
  const Rect window = {draw(rng, -3, input.height / 2), draw(rng, -3, input.width / 2),
                       draw(rng, 1, input.height + 4), draw(rng, 1, input.width + 4)};
  const int longest = rng.chance(0.1) ? 150 : 40;  // The copier treats small images apart.
  return {window,
          rng.chance(0.6) ? window.size() : Size(draw(rng, 1, longest), draw(rng, 1, longest)),
          rng.chance(0.4),
          rng.chance(0.4),
          {Interpolation::kNearest},
          static_cast<PaddingMode>(draw(rng, 0, 3)),
          {level, level, level},
          level};
}

void any_move(Scene& scene, Rng& rng) {
  if (rng.chance(0.75)) return scene.apply(any_view(scene.size(), rng));
  const auto level = static_cast<std::uint8_t>(rng.bits());
  const double angle = rng.uniform(-1, 1);
  const Matrix turn = {
      std::cos(angle), -std::sin(angle), 3, std::sin(angle), std::cos(angle), -2, 0, 0, 1};
  scene.apply(Warp{turn, scene.size(), Interpolation::kNearest, {level, level, level}, level});
}

LevelTable any_table(Rng& rng) {
  LevelTable table = {};
  for (auto& channel : table) {
    for (std::uint8_t& level : channel) level = static_cast<std::uint8_t>(rng.bits());
  }
  return table;
}

void set_pixels(Value& value, const Image& image, const Shape& shape) {
  std::copy(image.pixels.begin(), image.pixels.end(), value.allocate<std::uint8_t>(shape).begin());
}

/// A grey image, and a mask of the same numbers.
FunctionSource twins(std::int64_t size) {
  return {size,
          {Field::image("image", {kVarying, kVarying, 1}), Field::mask("mask", DType::kInt32)},
          [](std::int64_t index, Sample& sample) {
            const int side = index % 10 == 0 ? 120 : 20;
            const Image image = noise({side + 3, side}, 1, index);
            set_pixels(sample["image"], image, {side + 3, side, 1});
            set_pixels(sample["mask"], image, {side + 3, side});
          }};
}

/// An image 10 high and 20 wide, with three boxes, whose labels are 7, 8 and 9.
FunctionSource boxed(const ReadFunction& spoil = {}) {
  return {
      1,
      {Field::image("image"), Field::boxes("boxes"),
       Field::label("labels", DType::kInt64, {kVarying}).tied_to_boxes(),
       Field::mask("masks", DType::kUInt8, {kVarying, kVarying, kVarying}).tied_to_boxes(),
       Field::transform("transform")},
      [spoil](std::int64_t index, Sample& sample) {
        set_pixels(sample["image"], noise({10, 20}, 3, 0), {10, 20, 3});
        const std::vector<float> boxes = {2, 2, 6, 4, 12, 0, 20, 10, 0, 5, 3, 9};
        std::copy(boxes.begin(), boxes.end(), sample["boxes"].allocate<float>({3, 4}).begin());
        const std::span<std::int64_t> labels = sample["labels"].allocate<std::int64_t>({3});
        const std::span<std::uint8_t> masks = sample["masks"].allocate<std::uint8_t>({3, 10, 20});
        for (int box = 0; box < 3; ++box) {
          labels[box] = 7 + box;
          std::fill_n(masks.begin() + std::ptrdiff_t{200} * box, 200, box + 1);
        }
        if (spoil) spoil(index, sample);
      }};
}

auto refuses_sample(const std::string& words) {
  return ThrowsMessage<DataError>(HasSubstr(words));
}

TEST(Scene, AMaskFollowsItsImageThroughAnyChainOfMoves) {
  Loader loader(twins(400), {any_move, any_move, any_move, any_move}, {.batch_size = 1});
  for (const Batch& batch : loader.epoch()) {
    const std::vector<std::uint8_t> levels = values_of<std::uint8_t>(batch["image"]);
    ASSERT_EQ(values_of<std::int32_t>(batch["mask"]),
              std::vector<std::int32_t>(levels.begin(), levels.end()))
        << "sample " << batch.indices()[0];
  }
}

TEST(Scene, PuttingWorkOffChangesNoPixel) {
  const auto rows_if = [](bool eager) {
    const auto op = [eager](Scene& scene, Rng& rng) {
      rng.chance(0.5) ? any_move(scene, rng) : scene.apply(any_table(rng));
      if (eager) scene.pixels();
    };
    Loader loader(pictures(300), {op, op, op, op, op}, {.batch_size = 1});
    return rows_of(loader);
  };
  EXPECT_EQ(rows_if(false), rows_if(true));
}

TEST(Scene, PaddingOnTheFlyChangesNoPixel) {
  const auto rows_if = [](bool eager) {
    const auto zoom_out = [eager](Scene& scene, Rng& rng) {
      View view = View::crop({draw(rng, -60, 30), draw(rng, -120, 30), draw(rng, 1, 90), 130});
      view.fill = {1, 2, 3};
      scene.apply(view);
      if (eager) scene.pixels();
    };
    Loader loader(pictures(200), {zoom_out, RandomResizedCrop(24), RandomVerticalFlip()},
                  {.batch_size = 50});
    return rows_of(loader);
  };
  EXPECT_EQ(rows_if(false), rows_if(true));
}

TEST(Scene, BoxesMoveAndAreCutAndTheTransformSaysHow) {
  const View view = {.window = {0, 4, 5, 10}, .size = {10, 30}, .flip_horizontal = true};
  const Batch batch = load_one(boxed(), {FixedView(view)});
  EXPECT_THAT(values_of<float>(batch["boxes"]),
              ElementsAre(24, 4, 30, 8, 0, 0, 6, 10, 30, 10, 30, 10));
  EXPECT_THAT(values_of<float>(batch["transform"]), ElementsAre(-3, 0, 42, 0, 2, 0, 0, 0, 1));
}

TEST(Scene, ABoxThatLeftTheImageGainsNoAreaFromAWarp) {
  const auto shear = [](Scene& scene, Rng& /*rng*/) {
    scene.apply(Warp{{1, -0.5, 0, 0, 1, 0, 0, 0, 1}, scene.size()});
  };
  const Batch batch = load_one(boxed(), {FixedView(View::crop({0, 4, 10, 16})), shear});
  EXPECT_THAT(
      values_of<float>(batch["boxes"]),
      Pointwise(FloatNear(1e-5), std::vector<float>{1, 2, 4, 4, 8, 0, 16, 10, 3.5, 7, 3.5, 7}));
}

TEST(Scene, ADroppedBoxTakesItsLabelAndMaskAlong) {
  const auto drop_first = [](Scene& scene, Rng& /*rng*/) {
    std::vector<std::uint8_t> keep(scene.boxes().size(), 1);
    keep[0] = 0;
    scene.keep_boxes(keep);
  };
  View padded = View::crop({0, 19, 1, 2});
  padded.mask_fill = 255;
  const Batch batch = load_one(boxed(), {drop_first, FixedView(padded)});
  EXPECT_THAT(values_of<std::int64_t>(batch["labels"]), ElementsAre(8, 9));
  EXPECT_THAT(values_of<std::int64_t>(batch["boxes_count"]), ElementsAre(2));
  EXPECT_THAT(values_of<std::uint8_t>(batch["masks"]), ElementsAre(2, 0, 3, 0));

  const Batch empty = load_one(boxed(), {drop_first, drop_first, drop_first});
  EXPECT_EQ(empty["masks"].shape(), (Shape{1, 0, 10, 20}));
}

TEST(Scene, AnnotationsThatDisagreeAreBadSamples) {
  const auto loading = [](void (*spoil)(Sample&)) {
    return [spoil] { load_one(boxed([spoil](std::int64_t, Sample& sample) { spoil(sample); })); };
  };
  EXPECT_THAT(loading([](Sample& sample) { sample["labels"].allocate<std::int64_t>({2}); }),
              refuses_sample("3 boxes, and 2 rows of \"labels\""));
  EXPECT_THAT(loading([](Sample& sample) {
                sample["masks"].allocate<std::uint8_t>({3, 20, 10});
              }),
              refuses_sample("its image is 20x10, but its mask is 10x20"));
  EXPECT_THAT(loading([](Sample& sample) {
                sample["image"].expect_size({5, 5});
              }),
              refuses_sample("was annotated at 5x5"));
  EXPECT_THAT(loading([](Sample& sample) {
                std::ranges::fill(sample["boxes"].allocate<float>({3, 4}), NAN);
              }),
              refuses_sample("not finite"));
  EXPECT_THAT(loading([](Sample& sample) {
                std::ranges::fill(sample["masks"].allocate<std::uint16_t>({3, 10, 20}), 300);
              }),
              refuses_sample("300, which uint8 cannot hold"));
}

TEST(Scene, ImpossibleRequestsAreBadSamples) {
  const auto loading = [](void (*op)(Scene&, Rng&)) { return [op] { load_one(boxed(), {op}); }; };
  EXPECT_THAT(loading([](Scene& scene, Rng&) {
                scene.apply(Warp{{}, 4});
              }),
              refuses_sample("no inverse"));
  EXPECT_THAT(loading([](Scene& scene, Rng&) {
                scene.apply(Warp{{1, 0, 0, 0, 1, 0, 0, 0, 1}, 0});
              }),
              refuses_sample("impossible size"));
  EXPECT_THAT(loading([](Scene& scene, Rng&) { scene.redraw(2); }), refuses_sample("2 channels"));
  EXPECT_THAT(loading([](Scene& scene, Rng&) { scene.keep_boxes({}); }),
              refuses_sample("0 flags for 3 boxes"));
  EXPECT_THAT(loading([](Scene& scene, Rng&) { std::memset(scene.redraw(1).to.data, 0, 200); }),
              refuses_sample("promised"));
}

TEST(LambdaOp, OfEachKindRunsAndAGeometricOneFuses) {
  const std::vector<AnyOp> ops = {
      [](Pixels pixels, Rng& /*rng*/) { pixels.data[1] = 255; },
      [](Size /*input*/, Rng& /*rng*/) {
        return View::crop({0, 1, 1, 2});
      },
      RandomHorizontalFlip(1), Normalize({0}, {1}),
      [](const Tensor& image, Rng& /*rng*/) { image.data<float>()[0] = -5; }};
  const FunctionSource source = one_image({{1, 4}, 1, {1, 2, 3, 4}});
  EXPECT_THAT(values_of<float>(load_one(source, ops)["image"]),
              ElementsAre(-5, FloatNear(1, 1e-6)));
  EXPECT_THAT(Loader(source, ops, {.batch_size = 1}).explain(),
              HasSubstr("one pass: custom op + RandomHorizontalFlip"));
}

/// Adds the image's width as a field.
struct AddWidth final : SampleOp {
  Schema output_schema(const Schema& input, Sample* /*example*/) const override {
    Schema schema = input;
    schema.push_back(Field::label("width"));
    return schema;
  }
  void apply(Sample& input, Sample& output, Rng& /*rng*/) const override {
    output["width"].set(input["image"].shape()[1]);
    for (const Field& field : input.schema()) std::swap(input[field.name], output[field.name]);
  }
};

TEST(SampleOp, SeesTheOpsBeforeItAndChangesNothingElse) {
  const FixedView crop(View::crop({1, 2, 8, 12}));
  const std::vector<AnyOp> rest = {RandomHorizontalFlip(1), Resize(4), Normalize({0.5}, {0.2})};
  const Batch plain = load_one(boxed(), {crop, FixedView(View::whole({8, 12})), Compose(rest)});
  const Batch before = load_one(boxed(), {crop, AddWidth(), Compose(rest)});
  const Batch after = load_one(boxed(), {crop, Compose(rest), AddWidth()});
  EXPECT_THAT(values_of<std::int64_t>(before["width"]), ElementsAre(12));
  EXPECT_THAT(values_of<std::int64_t>(after["width"]), ElementsAre(6));
  for (const char* name : {"image", "boxes", "transform"}) {
    EXPECT_EQ(values_of<float>(before[name]), values_of<float>(plain[name])) << name;
    EXPECT_EQ(values_of<float>(after[name]), values_of<float>(plain[name])) << name;
  }
}

TEST(Transform, GivesWhatALoaderGives) {
  Image image = noise({30, 50}, 3, 1);
  const std::vector<AnyOp> ops = {Resize(20), CenterCrop(16), Normalize({0.4}, {0.3})};
  const Tensor result = Transform(ops)(Pixels{image.pixels.data(), image.size, 3});
  EXPECT_EQ(result.shape(), (Shape{3, 16, 16}));
  EXPECT_EQ(values_of<float>(result), values_of<float>(load_one(one_image(image), ops)["image"]));

  const Transform views({Views({{"a", 2, {CenterCrop(4)}}, {"b", 1, {}}})});
  const Pixels pixels = {image.pixels.data(), image.size, 3};
  EXPECT_EQ(views.fields(pixels).at(0).second.shape(), (Shape{2, 3, 4, 4}));
  EXPECT_THAT([&] { views(pixels); }, ThrowsMessage<ConfigError>(HasSubstr("Call fields()")));
  EXPECT_THAT([&] { views("missing.jpg"); }, refuses_sample("missing.jpg"));
}

}  // namespace
}  // namespace feedline::test
