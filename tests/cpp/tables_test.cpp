// Parquet and TFRecord files through the C++ interface. Python's tests compare them with other
// readers.
#include <gmock/gmock.h>

#include "cpp/batches.h"
#include "cpp/source_tree.h"
#include "support/throws.h"

namespace feedline::test {
namespace {

using testing::ElementsAre;
using ParquetFile = WithSourceTree;
using TFRecordFile = WithSourceTree;

/// Both files have six rows: the labels 0 to 5, and a grey image whose levels count up from 0.
const std::filesystem::path kData = kSourceTree / "tests/fixtures/0.2.0/data";

template <typename Table>
void expect_each_row_once(const Table& table) {
  EXPECT_EQ(table.schema(), (Schema{Field::image("image"), Field::label("label")}));
  Loader loader(table, {}, {.batch_size = 4, .shuffle = true, .threads = 2});
  std::vector<std::int64_t> labels;
  for (const Batch& batch : loader.epoch()) {
    EXPECT_EQ(batch["image"].shape(), (Shape{batch.size(), 3, 16, 16}));
    EXPECT_EQ(batch["image"].data<std::uint8_t>()[200], 200);
    for (int row = 0; row < batch.size(); ++row) {
      labels.push_back(batch["label"].data<std::int64_t>()[row]);
      EXPECT_EQ(labels.back(), batch.indices()[row]);
    }
  }
  EXPECT_THAT(labels, testing::UnorderedElementsAre(0, 1, 2, 3, 4, 5));
}

TEST_F(ParquetFile, GivesEachRowOnce) {
  const Parquet table(kData / "tiles.parquet");
  expect_each_row_once(table);
  EXPECT_THAT(table.labels(), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_THAT(table.name(4), testing::EndsWith("tiles.parquet:4"));
}

TEST_F(ParquetFile, TakesColumnsAndKinds) {
  const Parquet table(kData / "*.parquet",
                      {.columns = {"image"}, .kinds = {{"image", Kind::kBytes}}});
  EXPECT_EQ(table.schema(), (Schema{{"image", Kind::kBytes}}));
  EXPECT_REFUSED(ConfigError, "colour", Parquet(kData / "tiles.parquet", {.columns = {"colour"}}));
  EXPECT_REFUSED(ConfigError, "tiles.tar", Parquet(kData / "tiles.tar"));
}

TEST_F(TFRecordFile, GivesEachRecordOnce) {
  expect_each_row_once(TFRecords(kData / "tiles.tfrecord"));
}

TEST_F(TFRecordFile, TakesFields) {
  const TFRecords records(kData / "tiles.tfrecord",
                          {.fields = {{.name = "digit", .key = "label", .kind = Kind::kLabel}}});
  EXPECT_EQ(records.schema(), (Schema{Field::label("digit")}));
  EXPECT_REFUSED(ConfigError, "not a TFRecord file", TFRecords(kData / "tiles.csv"));
}

}  // namespace
}  // namespace feedline::test
