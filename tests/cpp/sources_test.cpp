// Users' own sources.
#include <gmock/gmock.h>

#include <algorithm>

#include "cpp/batches.h"
#include "support/files.h"
#include "support/throws.h"
#include "synthetic/jpeg_writer.h"

namespace feedline::test {
namespace {

Batch whole_of(const FunctionSource& source) {
  return Loader(source, {}, {.batch_size = source.size()}).peek().value();
}

/// Loads a sample of one field, which `fill` sets.
Batch load_field(const Field& field, const std::function<void(Value&)>& fill) {
  const auto read = [&](std::int64_t /*index*/, Sample& sample) { fill(sample[0]); };
  return load_one(FunctionSource(1, {field}, read));
}

/// Labels that a bulk read gives negated, so that tests can tell which way a row came.
class BulkNumbers final : public FunctionSource {
 public:
  explicit BulkNumbers(ReadHook on_read)
      : FunctionSource(numbers(1000, on_read)), on_read_(std::move(on_read)) {}

  bool read_rows(std::span<const std::int64_t> indices,
                 std::span<std::byte* const> columns) const override {
    auto* labels = reinterpret_cast<std::int64_t*>(columns[0]);
    for (const std::int64_t index : indices) {
      on_read_(index);
      *labels++ = -index;
    }
    return true;
  }

 private:
  ReadHook on_read_;
};

TEST(UserSource, IsReadInBulkIfItCanBe) {
  Loader loader(BulkNumbers([](std::int64_t /*index*/) {}), {},
                {.batch_size = 300, .shuffle = true, .threads = 3});
  for (const Batch& batch : loader.epoch()) {
    for (int row = 0; row < batch.size(); ++row) {
      ASSERT_EQ(batch["label"].data<std::int64_t>()[row], -batch.indices()[row]);
    }
  }
  EXPECT_EQ(loader.stats().samples, 1000);
}

TEST(UserSource, WhoseBulkReadFailsHasTheRightSampleBlamed) {
  const BulkNumbers source([](std::int64_t index) {
    if (index == 777) throw DataError("bad");
  });
  EXPECT_REFUSED(DataError, "row-777 (sample 777): bad",
                 Loader(source, {}, {.batch_size = 1000}).peek());
}

TEST(UserSource, RaggedFieldsArePaddedAndCounted) {
  const Schema schema = {Field::label("tags", DType::kInt16, {kVarying}),
                         Field::label("scores", DType::kFloat32, {kVarying}),
                         Field::array("points", DType::kFloat64, {kVarying, 2})};
  const Batch batch =
      whole_of({3, schema, [](std::int64_t index, Sample& sample) {
                  const auto fill = [](auto values) { std::fill(values.begin(), values.end(), 7); };
                  fill(sample["tags"].allocate<std::int16_t>({index}));
                  fill(sample["scores"].allocate<float>({index % 2}));
                  fill(sample["points"].allocate<double>({index % 2, 2}));
                }});
  EXPECT_EQ(values_of<std::int16_t>(batch["tags"]),
            (std::vector<std::int16_t>{-1, -1, 7, -1, 7, 7}));
  EXPECT_EQ(values_of<std::int64_t>(batch["tags_count"]), (Indices{0, 1, 2}));
  EXPECT_EQ(values_of<float>(batch["scores"]), (std::vector<float>{-1, 7, -1}));
  EXPECT_EQ(batch["points"].shape(), (Shape{3, 1, 2}));
  EXPECT_EQ(values_of<double>(batch["points"]), (std::vector<double>{0, 0, 7, 7, 0, 0}));
}

TEST(UserSource, ARaggedFieldMayBeEmptyInEveryRow) {
  const Batch batch =
      load_field(Field::array("points", DType::kFloat32, {kVarying, 2}), [](Value& value) {
        value.allocate<float>({0, 2});
      });
  EXPECT_EQ(batch["points"].shape(), (Shape{1, 0, 2}));
  EXPECT_EQ(values_of<std::int64_t>(batch["points_count"]), Indices{0});
}

TEST(UserSource, TextAndBytesArriveAsLists) {
  const auto read = [](std::int64_t index, Sample& sample) {
    sample["caption"].set_bytes(index == 0 ? "café" : "");
    sample["blob"].set_bytes(std::string(index, '\0'));
  };
  const Batch batch = whole_of({2, {Field::text("caption"), Field::bytes("blob")}, read});
  EXPECT_EQ(batch.kind("caption"), Kind::kText);
  EXPECT_EQ(batch.strings("caption")[0], "café");
  EXPECT_EQ(batch.strings("caption")[1], "");
  EXPECT_EQ(batch.strings("blob")[1], std::string(1, '\0'));
  EXPECT_REFUSED(ConfigError, "caption", batch["caption"]);
}

TEST(UserSource, RawPixelsComeThroughUnchangedInColourOrGrey) {
  for (const int channels : {1, 3}) {
    const Image image = noise({13, 45}, channels, 0);
    EXPECT_EQ(load_image(one_image(image)), image);
  }
}

TEST(UserSource, TwoImagesOfASampleGetTheSameDraws) {
  const auto read = [](std::int64_t index, Sample& sample) {
    const Image image = noise(30, 3, index);
    for (Value& value : sample) {
      const std::span<std::uint8_t> pixels = value.allocate<std::uint8_t>({30, 30, 3});
      std::copy(image.pixels.begin(), image.pixels.end(), pixels.begin());
    }
  };
  const FunctionSource pairs(1, {Field::image("left"), Field::image("right")}, read);
  const Batch batch = load_one(pairs, training_ops());
  EXPECT_EQ(values_of<float>(batch["left"]), values_of<float>(batch["right"]));
}

TEST(UserSource, MayLocateItsBytesInsideAFile) {
  const TempDir folder;
  const std::string jpeg = synthetic::encode_jpeg(noise(16, 3, 0));
  const std::string path = folder.write("pack", "head" + jpeg + "tail");
  const std::int64_t size = std::ssize(jpeg) + 8;
  const auto load = [](const Field& field, const Location& location) {
    return load_field(field, [&](Value& value) { value.locate(location); });
  };
  EXPECT_EQ(rows_of(load(Field::image("image"), {path, 4, size - 8})),
            rows_of(load_one(one_file(jpeg))));

  const Field text = Field::text("text");
  EXPECT_EQ(load(text, {path, 1, 2}).strings("text")[0], "ea");
  EXPECT_EQ(load(text, {path, size - 4}).strings("text")[0], "tail");
  EXPECT_EQ(load(text, {path, size}).strings("text")[0], "");
  EXPECT_REFUSED(DataError, "too few", load(text, {path, size - 4, 5}));
  EXPECT_REFUSED(DataError, "too few", load(text, {path, size + 1}));
  EXPECT_REFUSED(DataError, "too few", load(text, {path, -1}));
  EXPECT_REFUSED(DataError, "not a regular file", load(text, {folder.path()}));
}

TEST(UserSource, AValueThatBreaksTheSchemaIsADataError) {
  const Field pair = Field::array("pair", DType::kFloat32, {2});
  const auto shaped = [](DType dtype, const Shape& shape) {
    return [=](Value& value) { value.allocate(dtype, shape); };
  };
  const auto text = [](Value& value) { value.set_bytes("12345678"); };
  EXPECT_REFUSED(DataError, "\"pair\" was not set", load_field(pair, [](Value& /*value*/) {}));
  EXPECT_REFUSED(DataError, "is int32", load_field(pair, shaped(DType::kInt32, {2})));
  EXPECT_REFUSED(DataError, "should be", load_field(pair, shaped(DType::kFloat32, {3})));
  EXPECT_REFUSED(DataError, "limit", load_field(pair, shaped(DType::kFloat32, {1L << 62, 8})));
  EXPECT_REFUSED(DataError, "has bytes", load_field(pair, text));
  EXPECT_REFUSED(DataError, "has numbers", load_field(Field::text("t"), shaped(DType::kInt8, {})));
  for (const Shape& shape : {Shape{4, 4, 4}, Shape{4, 4}, Shape{0, 4, 3}}) {
    EXPECT_REFUSED(DataError, "shape", load_field(Field::image("i"), shaped(DType::kUInt8, shape)));
  }
}

TEST(UserSource, AValueNeverLingersFromTheSampleBefore) {
  const auto set_first_only = [](std::int64_t index, Sample& sample) {
    if (index == 0) sample[0].set(index);
  };
  Loader loader(FunctionSource(2, {Field::label("label")}, set_first_only), {},
                {.batch_size = 2, .threads = 1});
  EXPECT_REFUSED(DataError, "(sample 1)", loader.peek());
}

TEST(UserSource, AnEncodedImageOfAnotherSizeThanPromisedIsADataError) {
  const std::string jpeg = synthetic::encode_jpeg(noise(16, 3, 0));
  EXPECT_REFUSED(
      DataError, "promised",
      load_field(Field::image("image", {8, 8, 3}), [&](Value& value) { value.set_bytes(jpeg); }));
}

TEST(UserSource, AWrongSchemaIsAConfigError) {
  const auto make = [](const Schema& schema) { load_one(FunctionSource(1, schema, {})); };
  const Field tags = Field::label("tags", DType::kInt64, {kVarying});
  EXPECT_REFUSED(ConfigError, "no fields", make({}));
  EXPECT_REFUSED(ConfigError, "clashes", make({tags, tags}));
  EXPECT_REFUSED(ConfigError, "clashes", make({tags, Field::label("tags_count")}));
  EXPECT_REFUSED(ConfigError, "clashes", make({Field::label("valid")}));
  EXPECT_REFUSED(ConfigError, "1 or 3", make({Field::image("image", {8, 8, 4})}));
  EXPECT_REFUSED(ConfigError, "first extent", make({Field::array("a", DType::kInt8, {2, -1})}));
  EXPECT_REFUSED(ConfigError, "have none", load_one(numbers(1), {Resize(8)}));
}

}  // namespace
}  // namespace feedline::test
