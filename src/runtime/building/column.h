#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/array_traits.h"
#include "device/destination.h"
#include "plan/output.h"

namespace feedline {

/// One field of a batch in the making: begin(), the rows, settle(), gather(), and a take. Workers
/// write or gather different rows at once; everything else is called while none does.
///
/// Rows of a fixed shape go straight into the batch's buffer. So do pictures whose size is not
/// known ahead: the first to arrive decides it. Strings and ragged arrays wait in rows of their
/// own.
class Column {
 public:
  /// `route` is the field's own. Both references must outlive the column.
  Column(const Output& output, Destination& destination, std::size_t route)
      : output_(output), destination_(destination), route_(route) {}

  void begin(std::int64_t rows);
  /// A row may be reserved again, at another shape.
  std::byte* reserve(std::int64_t row, const Shape& shape);
  /// As RowSink::defer.
  void defer(std::int64_t row, int view, const Patch& patch);
  /// Drops a row's patches, before another sample takes its place.
  void forget(std::int64_t row);

  /// The first image or mask whose height or width differs from row 0's.
  std::optional<std::int64_t> odd_picture() const;
  /// Only for a shape that is not fixed.
  const Shape& shape_of(std::int64_t row) const { return loose_[row].shape; }

  /// Decides the batch's shape, once no row is odd. Returns whether it leaves every row to
  /// gather(), as it does if they are ragged and large.
  bool settle();
  /// Copies a ragged row into the batch, and pads it.
  void gather(std::int64_t row) noexcept;
  /// For an output with a device_finish: a mix to run after it and the patches.
  void defer(const Mix& mix) { mix_ = to_plain(mix); }

  /// These two hold from begin() for a fixed shape, and otherwise from settle().
  std::byte* address(std::int64_t row) const { return buffer_.get() + row * row_bytes_; }
  const Shape& row_shape() const { return row_shape_; }

  /// One of these two ends the batch.
  Cargo take_cargo();
  std::vector<std::string> take_strings();
  /// Lets the memory go.
  void clear();

 private:
  struct LooseRow {
    Shape shape;
    Buffer numbers;  // Null for a row that is in its place.
    std::string text;
  };

  void allocate(const Shape& row_shape);
  PlainPatch* patches_of(std::int64_t row, int view = 0) const;

  const Output& output_;
  Destination& destination_;
  std::size_t route_;

  std::int64_t rows_ = 0;
  std::mutex first_picture_mutex_;
  Buffer buffer_;
  Shape row_shape_;
  std::size_t row_bytes_ = 0;
  std::vector<LooseRow> loose_;  // Empty for a fixed shape.
  Buffer patches_;
  PlainMix mix_;
};

/// The shape of the bytes that hold a batch's deferred patches.
Shape patch_table_shape(const Output& output, std::int64_t rows);

}  // namespace feedline
