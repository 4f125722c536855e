#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "device/destination.h"
#include "plan/output.h"

namespace feedline {

/// One field of a batch in the making. Workers write different rows at once; everything else is
/// called while none does.
///
/// Rows of a fixed shape go straight into the batch's buffer. So do images whose size is not known
/// ahead: the first to arrive decides it. Strings and ragged arrays wait in rows of their own.
class Column {
 public:
  /// `route` is the field's own. Both references must outlive the column.
  Column(const Output& output, Destination& destination, std::size_t route)
      : output_(output), destination_(destination), route_(route) {}

  void begin(std::int64_t rows);
  std::byte* reserve(std::int64_t row, const Shape& shape);
  /// Only for a fixed shape.
  std::byte* address(std::int64_t row) const { return buffer_.get() + row * row_bytes_; }

  /// The first image whose size differs from row 0's.
  std::optional<std::int64_t> odd_image() const;
  /// Only for a shape that is not fixed.
  const Shape& shape_of(std::int64_t row) const { return loose_[row].shape; }

  /// One of these two ends the batch.
  Cargo take_cargo();
  std::vector<std::string> take_strings();
  /// Lets the memory go.
  void clear();

 private:
  struct LooseRow {
    Shape shape;
    std::string bytes;
  };

  void allocate(const Shape& row_shape);
  void pad_rows();

  const Output& output_;
  Destination& destination_;
  std::size_t route_;

  std::int64_t rows_ = 0;
  std::mutex first_image_mutex_;
  Buffer buffer_;
  Shape row_shape_;
  std::size_t row_bytes_ = 0;
  std::vector<LooseRow> loose_;  // Empty for a fixed shape.
};

}  // namespace feedline
