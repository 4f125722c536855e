// Ops on several samples, as a user would write them, and the reading of their partners.
#include <gmock/gmock.h>

#include <array>

#include "cpp/batches.h"

namespace feedline::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Sample n is a square of level n, with one box around all of it.
FunctionSource squares(const ReadHook& on_read = [](std::int64_t) {}) {
  return {20,
          {Field::image("image"), Field::boxes("boxes"),
           Field::label("labels", DType::kInt64, {kVarying}).tied_to_boxes(),
           Field::mask("masks", DType::kUInt8, {kVarying, kVarying, kVarying}).tied_to_boxes()},
          [on_read](std::int64_t index, Sample& sample) {
            on_read(index);
            const std::int64_t side = 8 + index;
            std::ranges::fill(sample["image"].allocate<std::uint8_t>({side, side, 3}), index);
            const auto end = static_cast<float>(side);
            std::ranges::copy(std::array{0.0F, 0.0F, end, end},
                              sample["boxes"].allocate<float>({1, 4}).begin());
            sample["labels"].allocate<std::int64_t>({1})[0] = index;
            std::ranges::fill(sample["masks"].allocate<std::uint8_t>({1, side, side}), 1);
          }};
}

class WithPartner final : public CombineOp {
 public:
  explicit WithPartner(std::function<void(Group&)> combine) : combine_(std::move(combine)) {}

  int partners(std::int64_t /*epoch*/, Rng& /*rng*/) const override { return 1; }
  void combine(Group& group, Rng& /*rng*/) const override { combine_(group); }

 private:
  std::function<void(Group&)> combine_;
};

void side_by_side(Group& group) {
  group.tile({2, 5}, std::array<Rect, 2>{{{0, 0, 2, 2}, {0, 3, 2, 2}}}, 99);
}

std::vector<AnyOp> yolo_ops() {
  return {Mosaic(16),
          RandomApply({RandomRotation(30)}, 0.3),
          RandomAffine(0, {.translate = {0.1, 0.1}, .scale = {0.5, 1.5}}),
          CenterCrop(16),
          CopyPaste({.max_overlap = 1}),
          DetectionMixUp(),
          HsvGain(),
          SanitizeBoundingBoxes()};
}

TEST(CombineOp, TilesBringTheirPixelsAndObjects) {
  const Batch batch = load_one(squares(), {WithPartner(side_by_side)});
  const std::vector<std::int64_t> labels = values_of<std::int64_t>(batch["labels"]);
  ASSERT_THAT(labels, ElementsAre(0, testing::Gt(0)));
  const std::vector<std::uint8_t> levels = values_of<std::uint8_t>(batch["image"]);
  EXPECT_THAT(std::span(levels).first(5), ElementsAre(0, 0, 99, labels[1], labels[1]));
  EXPECT_THAT(values_of<float>(batch["boxes"]), ElementsAre(0, 0, 2, 2, 3, 0, 5, 2));
  EXPECT_THAT(values_of<std::uint8_t>(batch["masks"]),
              ElementsAre(1, 1, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 1, 1));
}

TEST(CombineOp, MistakesAreNamed) {
  const auto expect = [](const std::function<void(Group&)>& combine, const char* message) {
    EXPECT_THAT([&] { load_one(squares(), {WithPartner(combine)}); },
                ThrowsMessage<DataError>(HasSubstr(message)));
  };
  expect([](Group& group) { group.merge(1); }, "images of the sizes");
  expect([](Group& group) { group.merge(0); }, "with itself");
  expect([](Group& group) { group[2].size(); }, "not there");
  expect([](Group& group) { group.tile(4, std::array<Rect, 1>{}, 0); }, "1 places for 2");
  expect([](Group& group) { group.tile(4, std::array<Rect, 2>{}, 0); }, "impossible");
  expect(
      [](Group& group) {
        group.tile(4, std::array<Rect, 2>{{{0, 0, 2, 2}, {1, 1, 2, 2}}}, 0);
      },
      "overlap");
  expect([](Group& group) { side_by_side(group), group[1].size(); }, "used up");
}

TEST(CombineOp, ReadsThatWaitGiveTheSameRows) {
  const LoaderOptions options = {.batch_size = 3, .shuffle = true, .seed = 5, .threads = 3};
  Loader quick(squares(), yolo_ops(), options);
  Loader slow(SlowSource(squares()), yolo_ops(), options);
  Loader partly(SlowSource(squares(), [](std::int64_t index) { return index % 7 == 0; }),
                yolo_ops(), options);
  for (int epoch = 0; epoch < 3; ++epoch) {
    const Rows rows = rows_of(quick);
    EXPECT_EQ(rows_of(slow), rows);
    take_batches(partly, 1);
    partly.set_epoch(epoch);
    EXPECT_EQ(rows_of(partly), rows);
  }
}

TEST(CombineOp, BadPartnersAreDrawnAgainWhereverTheyAreRead) {
  const FunctionSource source = squares([](std::int64_t index) {
    if (index == 4) throw DataError("it is bad");
  });
  const LoaderOptions options = {.batch_size = 4, .seed = 5, .threads = 3, .on_error = "replace"};
  Loader quick(source, yolo_ops(), options);
  Loader slow(SlowSource(source), yolo_ops(), options);
  const Rows rows = rows_of(quick);
  EXPECT_EQ(indices_of(rows).size(), 19);
  EXPECT_EQ(rows_of(slow), rows);
}

}  // namespace
}  // namespace feedline::test
