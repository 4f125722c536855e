// What only C++ can ask of Arrays. The Python tests cover the rest.
#include "feedline/sources/arrays.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "feedline/sources/tokens.h"
#include "support/files.h"

namespace feedline::test {
namespace {

using testing::ElementsAre;

template <typename T>
std::vector<T> row_of(const Source& source, std::int64_t index, std::string_view field) {
  const Schema schema = source.schema();
  Sample sample(schema);
  source.read(index, sample);
  const std::span<const std::byte> bytes = sample[field].bytes();
  std::vector<T> numbers(bytes.size() / sizeof(T));
  std::memcpy(numbers.data(), bytes.data(), bytes.size());
  return numbers;
}

TEST(Arrays, TakeOverVectors) {
  const Arrays source({{"x", Array(std::vector<float>{1, 2, 3, 4, 5, 6}, {2, 3})},
                       {"label", std::vector<std::int8_t>{7, -8}},
                       {"word", Array::text({"a", "bc"})}});
  EXPECT_THAT(source.schema(), ElementsAre(Field::array("x", DType::kFloat32, {3}),
                                           Field::label("label"), Field::text("word")));
  EXPECT_THAT(row_of<float>(source, 1, "x"), ElementsAre(4, 5, 6));
  EXPECT_THAT(row_of<std::int64_t>(source, 1, "label"), ElementsAre(-8));
  EXPECT_THAT(row_of<char>(source, 1, "word"), ElementsAre('b', 'c'));
  EXPECT_THROW(row_of<float>(source, 2, "x"), ConfigError);
}

TEST(Arrays, TakeAKindOverAName) {
  const Array pixels(std::vector<std::uint8_t>(12), {2, 2, 3});
  const Arrays source({{"image", pixels.as(Kind::kArray)},
                       {"depth", pixels.as(Kind::kImage)},
                       {"parts", pixels.as(Kind::kMask)}});
  EXPECT_THAT(source.schema(), ElementsAre(Field::array("image", DType::kUInt8, {2, 3}),
                                           Field::image("depth", {2, 3, 1}),
                                           Field::mask("parts", DType::kInt64, {2, 3})));
  EXPECT_THROW(pixels.as(Kind::kText), ConfigError);
  EXPECT_THROW(Array::text({"a"}).as(Kind::kImage), ConfigError);
}

TEST(Arrays, RefuseFormatsThatNoArrayHas) {
  const char byte = 0;
  EXPECT_THROW(Array(std::vector<int>(5), {2, 3}), ConfigError);
  EXPECT_THROW(Array(nullptr, {.shape = {1}}), ConfigError);
  EXPECT_THROW(Array(&byte, {.shape = {-1}}), ConfigError);
  EXPECT_THROW(Array(&byte, {.shape = {1, 1}, .strides = {1}}), ConfigError);
  EXPECT_THROW(Array(&byte, {.shape = {INT64_MAX, 9}}), ConfigError);
}

TEST(Arrays, AndTokensReadRawFiles) {
  const TempDir folder;
  const auto path = folder.write("raw", "..abcdef");
  const Arrays source({{"x", Array::file(path, 2, {.shape = {2, 3}})}});
  EXPECT_THAT(row_of<char>(source, 1, "x"), ElementsAre('d', 'e', 'f'));
  EXPECT_THROW(Array::file(path, 3, {.shape = {2, 3}}), ConfigError);
  const Tokens tokens({path}, 2, {.dtype = "uint8", .stride = 3, .header_bytes = 2});
  EXPECT_THAT(row_of<std::int64_t>(tokens, 1, "tokens"), ElementsAre('d', 'e'));
}

}  // namespace
}  // namespace feedline::test
