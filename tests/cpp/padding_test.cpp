#include <gtest/gtest.h>

#include <algorithm>

#include "core/arithmetic.h"
#include "cpp/batches.h"

namespace feedline::test {
namespace {

TEST(PadToLargest, KeepsEachImageAndItsSizeAndFillsTheRestWithZeros) {
  const LoaderOptions options = {.batch_size = 4, .layout = "NHWC"};
  const Batch batch = Loader(pictures(4), {PadToLargest({.multiple = 16})}, options).peek().value();
  const std::int64_t height = batch["image"].shape()[1];
  const std::int64_t width = batch["image"].shape()[2];

  Indices sizes;
  Shape largest = {0, 0};
  std::vector<std::uint8_t> expected(batch["image"].elements());
  Loader singly(pictures(4), {}, {.batch_size = 1, .layout = "NHWC"});
  for (const Batch& one : singly.epoch()) {
    const Shape& shape = one["image"].shape();
    ASSERT_TRUE(shape[1] <= height && shape[2] <= width);
    sizes.insert(sizes.end(), {shape[1], shape[2]});
    largest = {std::max(largest[0], shape[1]), std::max(largest[1], shape[2])};
    for (std::int64_t line = 0; line < shape[1]; ++line) {
      std::copy_n(one["image"].data<std::uint8_t>() + line * shape[2] * 3, shape[2] * 3,
                  &expected[(one.indices()[0] * height + line) * width * 3]);
    }
  }
  EXPECT_EQ(height, round_up<std::int64_t>(largest[0], 16));
  EXPECT_EQ(width, round_up<std::int64_t>(largest[1], 16));
  EXPECT_EQ(values_of<std::int64_t>(batch["image_size"]), sizes);
  EXPECT_EQ(values_of<std::uint8_t>(batch["image"]), expected);
}

}  // namespace
}  // namespace feedline::test
