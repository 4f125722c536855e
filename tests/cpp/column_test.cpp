#include "fields/column.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "fields/image/output.h"

namespace feedline::test {
namespace {

class ColumnOf {
 public:
  explicit ColumnOf(Output output)
      : output_(std::move(output)),
        column_(output_.make_column({output_, destination_, destination_.add_column()})) {}

  Column* operator->() { return column_.get(); }
  std::size_t allocated_bytes() const { return destination_.host_bytes(); }

  void write(std::int64_t row, const Shape& shape, std::uint8_t byte) {
    std::memset(column_->reserve(row, shape), byte, bytes_of(output_.field.dtype, shape));
  }

  /// Ends the batch.
  HostColumn take() {
    for (std::int64_t piece = column_->seal({}, 0); piece-- > 0;) column_->complete(piece);
    HostColumn host_column = column_->take_host_column();
    column_->clear();
    return host_column;
  }

 private:
  Output output_;
  Destination destination_{{Device{}}, {}};
  std::unique_ptr<Column> column_;
};

std::vector<int> bytes_in(const Tensor& tensor) {
  const auto* first = static_cast<const std::uint8_t*>(tensor.raw_data());
  return {first, first + tensor.bytes()};
}

const Output kInstances = {Field::mask("masks", DType::kUInt8, {kVarying, kVarying, kVarying}),
                           column_of<PictureColumn>(), true};

TEST(Column, ViewsComeInEachLayout) {
  const auto take = [](Layout layout) {
    ColumnOf column({.field = {"views", Kind::kImage, DType::kUInt8, {2, 3, 5, 7}},
                     .make_column = column_of<PictureColumn>(),
                     .layout = layout});
    column->begin(4);
    const Tensor tensor = column.take().tensor;
    return std::pair(tensor.shape(), tensor.strides());
  };
  EXPECT_EQ(take(Layout::kNCHW), std::pair(Shape{4, 2, 3, 5, 7}, Shape{210, 105, 35, 7, 1}));
  EXPECT_EQ(take(Layout::kNHWC), std::pair(Shape{4, 2, 5, 7, 3}, Shape{210, 105, 21, 3, 1}));
  EXPECT_EQ(take(Layout::kChannelsLast),
            std::pair(Shape{4, 2, 3, 5, 7}, Shape{210, 105, 1, 21, 3}));
}

TEST(Column, MasksArePaddedWithZerosEvenInAUsedBuffer) {
  ColumnOf column(kInstances);
  for (int batch = 0; batch < 1000; ++batch) {
    column->begin(2);
    column.write(0, {batch % 3, 1, 2}, 7);
    column.write(1, {2, 1, 2}, 9);
    std::vector<int> expected = {0, 0, 0, 0, 9, 9, 9, 9};
    std::fill_n(expected.begin(), batch % 3 * 2, 7);
    ASSERT_EQ(bytes_in(column.take().tensor), expected);
  }
}

TEST(Column, AWholeBatchMayHaveNoMask) {
  ColumnOf column(kInstances);
  column->begin(2);
  for (const int row : {0, 1}) column.write(row, {0, 4, 5}, 1);
  EXPECT_EQ(column.take().tensor.shape(), (Shape{2, 0, 4, 5}));
}

TEST(Column, MasksMustAgreeInSizeButNotInNumber) {
  ColumnOf column(kInstances);
  column->begin(3);
  column.write(0, {1, 4, 5}, 1);
  column.write(1, {3, 4, 5}, 1);
  column.write(2, {1, 5, 4}, 1);
  EXPECT_EQ(column->find_misfit().value().row, 2);
}

TEST(Column, ThePictureThatDecidedTheSizeMayBeReplaced) {
  ColumnOf column({Field::mask("mask", DType::kUInt8), column_of<PictureColumn>()});
  column->begin(2);
  column.write(1, {3, 3}, 5);
  column.write(0, {1, 2}, 6);
  column.write(1, {1, 2}, 7);
  EXPECT_FALSE(column->find_misfit());
  const Tensor masks = column.take().tensor;
  EXPECT_EQ(masks.shape(), (Shape{2, 1, 2}));
  EXPECT_EQ(bytes_in(masks), (std::vector{6, 6, 7, 7}));
}

TEST(Column, MasksOfVaryingNumberSoonAllocateNoMore) {
  constexpr int kRows = 4;
  constexpr int kMost = 40;
  ColumnOf column(kInstances);
  Rng rng(5);
  const auto run = [&](int batches) {
    while (batches-- > 0) {
      column->begin(kRows);
      for (int row = 0; row < kRows; ++row) column.write(row, {rng.integer(0, kMost), 96, 96}, 1);
      column.take();
    }
    return column.allocated_bytes();
  };
  const std::size_t warm = run(400);
  EXPECT_EQ(run(100), warm);
  EXPECT_LT(warm, 8 * kRows * kMost * 96 * 96);
}

TEST(Column, BatchesOfFortySizesSoonAllocateNoMore) {
  constexpr int kRows = 4;
  constexpr std::size_t kHeld = 6;
  ColumnOf column({Field::mask("mask", DType::kUInt8), column_of<PictureColumn>()});
  std::deque<HostColumn> held;
  Rng rng(6);
  const auto run = [&](int batches) {
    while (batches-- > 0) {
      // Buckets of about one area, with sides that are multiples of 16.
      const std::int64_t height = 16 * rng.integer(8, 47);
      const Shape shape = {height, 256 * 256 / height / 16 * 16};
      column->begin(kRows);
      for (int row = 0; row < kRows; ++row) column.write(row, shape, 1);
      held.push_back(column.take());
      if (held.size() == kHeld) held.pop_front();
    }
    return column.allocated_bytes();
  };
  const std::size_t warm = run(1000);
  EXPECT_EQ(run(300), warm);
  EXPECT_LT(warm, 2 * kHeld * kRows * 256 * 256);
}

TEST(Column, PaddedBatchesOfEverChangingSizeSoonAllocateNoMore) {
  constexpr int kRows = 4;
  constexpr std::size_t kHeld = 6;
  ColumnOf column(
      {Field::mask("mask", DType::kUInt8), column_of<PictureColumn>(PicturePadding{32, {"x"}})});
  std::deque<HostColumn> held;
  Rng rng(7);
  const auto run = [&](int batches) {
    while (batches-- > 0) {
      column->begin(kRows);
      for (int row = 0; row < kRows; ++row) {
        column.write(row, {rng.integer(120, 333), rng.integer(120, 333)}, 1);
      }
      held.push_back(column.take());
      if (held.size() == kHeld) held.pop_front();
    }
    return column.allocated_bytes();
  };
  const std::size_t warm = run(2000);
  EXPECT_EQ(run(300), warm);
  EXPECT_LT(warm, 4 * (kHeld + 1) * kRows * 352 * 352);
}

TEST(Column, GpuOverwritesThePaddingThatMustBeZero) {
  ColumnOf column({.field = {"image", Kind::kImage, DType::kUInt8, {1, kVarying, kVarying}},
                   .make_column = column_of<ImageColumn>(2, nullptr, PicturePadding{4, {"x"}}),
                   .device_finish = Finish{}});
  column->begin(2);
  column.write(0, {1, 3, 5}, 1);
  column.write(1, {1, 4, 2}, 1);
  const Tensor table = column.take().patches.value();
  std::vector<Rect> areas(4);
  for (int place = 0; place < 4; ++place) {
    areas[place] = static_cast<const PlainPatch*>(table.raw_data())[place].area;
  }
  EXPECT_EQ(areas, (std::vector<Rect>{{3, 0, 1, 8}, {0, 5, 3, 3}, {0, 2, 4, 6}, {}}));
}

TEST(Column, EachViewKeepsItsPatchesInOrderUntilItsRowIsWrittenAgain) {
  ColumnOf column({.field = {"views", Kind::kImage, DType::kUInt8, {2, 1, 9, 9}},
                   .make_column = column_of<ImageColumn>(2, nullptr),
                   .device_finish = Finish{}});
  column->begin(2);
  for (const int row : {0, 1}) column.write(row, {2, 1, 9, 9}, 0);
  const auto defer = [&](int row, int view, int width) {
    column->defer(row, view, {{0, 0, 1, width}});
  };
  defer(0, 1, 1);
  defer(0, 1, 0);
  defer(0, 1, 2);
  defer(1, 0, 3);
  defer(1, 1, 4);
  column.write(1, {2, 1, 9, 9}, 0);
  defer(1, 1, 5);

  const Tensor table = column.take().patches.value();
  std::vector<int> widths(8);
  for (int place = 0; place < 8; ++place) {
    widths[place] = static_cast<const PlainPatch*>(table.raw_data())[place].area.width;
  }
  EXPECT_EQ(widths, (std::vector{0, 0, 1, 2, 0, 0, 5, 0}));
}

}  // namespace
}  // namespace feedline::test
