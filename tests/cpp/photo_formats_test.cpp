// AVIF, HEIC and JPEG XL through the C++ interface. Python's tests compare them with Pillow.
#include <gmock/gmock.h>

#include "cpp/batches.h"
#include "cpp/source_tree.h"
#include "support/files.h"
#include "support/throws.h"

namespace feedline::test {
namespace {

using Colour = std::array<int, 3>;

/// Each file is 32 by 48 pixels, with a colour in each quarter.
constexpr std::array<Colour, 4> kQuarters = {
    {{200, 40, 40}, {40, 200, 40}, {40, 40, 200}, {128, 128, 128}}};

class PhotoFormat : public WithSourceTree, public testing::WithParamInterface<std::string> {
 protected:
  static std::filesystem::path file() {
    return kSourceTree / "tests/cpp/images" / ("quarters." + GetParam());
  }
};

/// Of an image or a batch of one, whose quarters are at least 12 pixels high and wide.
void expect_quarters(const Tensor& planes, int height, int width) {
  ASSERT_EQ(planes.elements(), 3 * height * width);
  for (int quarter = 0; quarter < 4; ++quarter) {
    const int row = quarter / 2 == 0 ? 3 : height - 4;
    const int column = quarter % 2 == 0 ? 3 : width - 4;
    for (int channel = 0; channel < 3; ++channel) {
      EXPECT_NEAR(planes.data<std::uint8_t>()[(channel * height + row) * width + column],
                  kQuarters.at(quarter).at(channel), 6);
    }
  }
}

TEST_P(PhotoFormat, HasItsSizeAndItsColoursInTheirPlaces) {
  const Tensor whole = Transform(std::vector<AnyOp>())(file());
  EXPECT_EQ(whole.shape(), (Shape{3, 32, 48}));
  expect_quarters(whole, 32, 48);
}

TEST_P(PhotoFormat, IsFoundInAFolderAndKnownByItsContent) {
  const TempDir folder;
  folder.write("a" / file().filename(), read_file(file()));
  folder.write("b/misnamed.jpg", read_file(file()));
  Loader loader(ImageFolder(folder.path()), {CenterCrop(24)}, {.batch_size = 1});
  std::vector<std::int64_t> labels;
  for (const Batch& batch : loader.epoch()) {
    expect_quarters(batch["image"], 24, 24);
    labels.push_back(*batch["label"].data<std::int64_t>());
  }
  EXPECT_THAT(labels, testing::ElementsAre(0, 1));
}

TEST_P(PhotoFormat, IsABadSampleWhereverItIsCutShort) {
  const std::string whole = read_file(file());
  const Transform decode({CenterCrop(24)});
  for (std::size_t size = 1; size < whole.size(); ++size) {
    EXPECT_REFUSED(DataError, "", decode(std::as_bytes(std::span(whole).first(size)))) << size;
  }
}

INSTANTIATE_TEST_SUITE_P(Each, PhotoFormat, testing::Values("avif", "heic", "jxl"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace feedline::test
