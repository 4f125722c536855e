// YOLO's and VOC's files, keypoints and single objects through the C++ interface. Python's tests
// compare them with other libraries, on the exports of many tools.
#include <gmock/gmock.h>

#include "cpp/batches.h"
#include "support/files.h"
#include "support/throws.h"

namespace feedline::test {
namespace {

using testing::ElementsAre;
using Floats = std::vector<float>;

auto near(const Floats& expected) {
  return testing::Pointwise(testing::FloatNear(1e-3F), expected);
}

Floats floats(const Batch& batch, const char* name) {
  return values_of<float>(batch[name]);
}

Indices integers(const Batch& batch, const char* name) {
  return values_of<std::int64_t>(batch[name]);
}

class Export : public testing::Test {
 protected:
  /// Grey, 40 pixels high and 80 wide. Each level is twice its column.
  void write_image(const std::string& name) const {
    std::string file = "P5 80 40 255\n";
    for (int pixel = 0; pixel < 40 * 80; ++pixel) file += static_cast<char>(pixel % 80 * 2);
    folder.write("images/" + name + ".pgm", file);
  }

  TempDir folder;
};

class YoloExport : public Export {
 protected:
  /// An image for each label file.
  Yolo open(const std::vector<std::string>& labels, const std::string& settings = "",
            const YoloOptions& options = {}) const {
    for (std::size_t index = 0; index < labels.size(); ++index) {
      write_image(std::to_string(index));
      folder.write("labels/" + std::to_string(index) + ".txt", labels[index]);
    }
    return Yolo(folder.write("data.yaml", "train: images\nnames: [cat, dog]\n" + settings),
                options);
  }

  /// Two objects with a left and a right point, and one with neither.
  Yolo poses() const {
    return open({"0 0.25 0.5 0.25 0.5  0.2 0.5 2  0.3 0.25 1\n"
                 "1 0.50 0.5 0.10 0.1  0 0 0  0 0 0\n"
                 "1 0.75 0.5 0.25 0.5  0.7 0.5 2  0 0 0\n"},
                "kpt_shape: [2, 3]\nflip_idx: [1, 0]\n");
  }
};

TEST_F(YoloExport, GivesBoxesInPixelsAndNamesItsClasses) {
  const Yolo source = open({"1 0.5 0.5 0.25 0.5\r\n0 0.1 0.1 0.2 0.2", ""});
  EXPECT_THAT(source.classes(), ElementsAre("cat", "dog"));
  EXPECT_THAT(source.name(1), testing::EndsWith("images/1.pgm"));
  const Batch batch = load_one(source);
  EXPECT_THAT(floats(batch, "boxes"), near({30, 10, 50, 30, 0, 0, 16, 8}));
  EXPECT_THAT(integers(batch, "labels"), ElementsAre(1, 0));
  EXPECT_EQ(load_one(Subset(source, {1}))["boxes"].shape(), (Shape{1, 0, 4}));
}

TEST_F(YoloExport, DrawsAPolygonAsAMask) {
  const Yolo source = open({"1 0.25 0.25 0.5 0.25 0.5 0.75 0.25 0.75"}, "", {.masks = "semantic"});
  const Batch batch = load_one(source);
  EXPECT_THAT(floats(batch, "boxes"), near({20, 10, 40, 30}));
  const Indices mask = integers(batch, "mask");
  EXPECT_EQ(mask.at(20 * 80 + 30), 2);
  EXPECT_EQ(std::ranges::count(mask, 0), 40 * 80 - 20 * 20);
}

TEST_F(YoloExport, AFaultyLabelFileIsRefusedAtOnceOrAsABadSample) {
  EXPECT_REFUSED(ConfigError, "0.txt", open({"0 0.5 0.5 0.1"}));
  const Yolo lenient = open({"0 0.5 0.5 0.1", "0 0.5 0.5 0.1 0.1"}, "", {.strict = false});
  EXPECT_REFUSED(DataError, "0.txt", load_one(lenient));
  EXPECT_THAT(floats(load_one(Subset(lenient, {1})), "boxes"), near({36, 18, 44, 22}));
}

TEST_F(YoloExport, AMirrorSwapsLeftAndRightPoints) {
  const Floats points = floats(load_one(poses(), {RandomHorizontalFlip(1)}), "keypoints");
  EXPECT_THAT(Floats(points.begin(), points.begin() + 6), near({56, 10, 1, 64, 20, 2}));
}

TEST_F(YoloExport, AMirrorIsRefusedIfNothingSaysWhichPointsSwap) {
  const Yolo source = open({"0 0.5 0.5 0.5 0.5  0.4 0.5 2  0.6 0.25 2"}, "kpt_shape: [2, 3]\n");
  EXPECT_REFUSED(ConfigError, "flip_idx", load_one(source, {RandomHorizontalFlip(1)}));
  const Decode sideless({.flip_idx = std::vector<int>()});
  EXPECT_THAT(floats(load_one(source, {sideless, RandomHorizontalFlip(1)}), "keypoints"),
              near({48, 20, 2, 32, 10, 2}));
}

TEST_F(YoloExport, PerObjectLeavesOutThoseWithTooFewPoints) {
  const PerObject people(poses());
  EXPECT_THAT(people.rows(), ElementsAre(0, 2));
  EXPECT_THAT(people.labels(), ElementsAre(0, 1));
  EXPECT_THAT(floats(load_one(Subset(people, {1})), "boxes"), near({50, 10, 70, 30}));
  EXPECT_THAT(PerObject(poses(), {.min_keypoints = 2}).rows(), ElementsAre(0));
  EXPECT_THAT(PerObject(poses(), {.min_keypoints = 0}).rows(), ElementsAre(0, 1, 2));
}

TEST_F(YoloExport, ObjectCropMovesThePixelsTheBoxAndThePointsAlike) {
  // The box is the square from (10, 10) to (30, 30), so the window is from (5, 5) to (35, 35).
  const Batch batch = load_one(PerObject(poses()), {ObjectCrop(60, {.padding = 1.5})});
  EXPECT_THAT(floats(batch, "boxes"), near({10, 10, 50, 50}));
  EXPECT_THAT(floats(batch, "keypoints"), near({22, 30, 2, 38, 10, 1}));
  for (int column = 1; column < 59; ++column) {
    EXPECT_NEAR(batch["image"].data<std::uint8_t>()[30 * 60 + column], 9.5 + column, 1);
  }
}

class VocExport : public Export {
 protected:
  Voc open(int stated_width, const VocOptions& options = {}) const {
    write_image("0");
    folder.write("xml/0.xml", "<annotation><filename>0.pgm</filename><size><width>" +
                                  std::to_string(stated_width) + R"(</width><height>40</height>
      </size><object><name>dog</name><difficult>1</difficult>
        <bndbox><xmin>11</xmin><ymin>6</ymin><xmax>30</xmax><ymax>20</ymax></bndbox>
      </object><object><name>cat</name>
        <bndbox><xmin>1</xmin><ymin>1</ymin><xmax>8</xmax><ymax>4</ymax></bndbox>
      </object></annotation>)");
    return Voc(folder.path() / "images", folder.path() / "xml", options);
  }
};

TEST_F(VocExport, CountsPixelsFromOneAndSortsItsClasses) {
  const Voc source = open(80);
  EXPECT_THAT(source.classes(), ElementsAre("cat", "dog"));
  const Batch batch = load_one(source);
  EXPECT_THAT(floats(batch, "boxes"), near({10, 5, 30, 20, 0, 0, 8, 4}));
  EXPECT_THAT(integers(batch, "labels"), ElementsAre(1, 0));
  EXPECT_THAT(values_of<bool>(batch["difficult"]), ElementsAre(true, false));
}

TEST_F(VocExport, TakesItsOptions) {
  const Batch batch = load_one(
      open(80, {.classes = {"dog", "cat"}, .one_based = false, .difficult_as_crowd = true}));
  EXPECT_THAT(floats(batch, "boxes"), near({11, 6, 30, 20, 1, 1, 8, 4}));
  EXPECT_THAT(integers(batch, "labels"), ElementsAre(0, 1));
  EXPECT_THAT(values_of<bool>(batch["crowd"]), ElementsAre(true, false));
  EXPECT_REFUSED(ConfigError, "cat", open(80, {.classes = {"dog"}}));
}

TEST_F(VocExport, AnImageOfAnotherSizeThanStatedIsBadUnlessToldWhatHappened) {
  EXPECT_REFUSED(DataError, "wrong_size", load_one(open(40)));
  EXPECT_THAT(floats(load_one(open(40, {.wrong_size = "scale"})), "boxes"),
              near({20, 5, 60, 20, 0, 0, 16, 4}));
  EXPECT_THAT(floats(load_one(open(40, {.wrong_size = "ignore"})), "boxes"),
              near({10, 5, 30, 20, 0, 0, 8, 4}));
}

}  // namespace
}  // namespace feedline::test
