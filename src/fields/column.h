// What the runtime sees of a field: an Output that says what each row is, and a Column that
// gathers the rows of one batch.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/destination.h"
#include "feedline/detail/mutex.h"
#include "feedline/op.h"
#include "feedline/schema.h"

namespace feedline {

class Column;
struct Output;
using Columns = std::vector<std::unique_ptr<Column>>;

/// What a column holds, and where its memory comes from. Both references must outlive the column.
struct ColumnSpec {
  const Output& output;
  Destination& destination;
  std::size_t column_id;
};

using ColumnFactory = std::function<std::unique_ptr<Column>(const ColumnSpec&)>;

/// Returns a factory that passes `arguments` to T's constructor, after the spec.
template <typename T, typename... Arguments>
ColumnFactory column_of(Arguments... arguments) {
  return [=](const ColumnSpec& spec) { return std::make_unique<T>(spec, arguments...); };
}

/// Returns a number's bytes, to pad a column with.
template <typename T>
std::string element_of(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

/// One field that a stage writes.
struct Output {
  Field field;  ///< As it is written on the host.
  ColumnFactory make_column;
  /// Whether rows differ in their first extent. The batch is then padded, and has their lengths.
  bool is_ragged = false;
  /// Whether a row may take megabytes.
  bool is_large = false;
  /// Whether the batch has each row's height and width, because it pads them.
  bool reports_size = false;
  /// For pixels: how they lie in memory. Their shape ends in (channels, height, width) regardless.
  std::optional<Layout> layout = {};
  /// Whether a clip is delivered with its channels before its frames, in the same memory.
  bool channels_before_frames = false;
  /// What the GPU still has to do. The host then writes planar uint8.
  std::optional<Finish> device_finish = {};
  /// The op that gives each row a size of its own, so that no two can share a batch.
  const Op* size_drawn_by = nullptr;

  bool has_fixed_shape() const;
  std::string count_name() const { return field.name + "_count"; }
  std::string size_name() const { return field.name + "_size"; }
  /// Wraps one or more written rows.
  Tensor tensor(Buffer buffer, Shape shape) const;
  /// Returns a batch's rows, on any device, as the consumer sees them.
  Tensor delivered(Tensor rows) const;
};

/// Returns `outputs`, then the true extents of the padded ones, then "valid". Throws ConfigError if
/// two names are the same.
std::vector<Output> batch_outputs_for(const std::vector<Output>& outputs);

/// One field of a batch in the making. The calls come in this order: begin(), reserve() for each
/// row, seal(), complete() for each piece, take_host_column(), clear(). Only reserve(), defer() and
/// complete() may come from several threads at once.
///
/// This class holds numbers. Rows of a fixed shape are written straight into the batch. Others are
/// staged in buffers of their own, and gathered once the longest is known.
class Column {
 public:
  /// Ragged rows are padded with the element `padding`, or with zeros if that is empty.
  explicit Column(const ColumnSpec& spec, std::string padding = {})
      : spec_(spec), padding_(std::move(padding)) {}
  Column(const Column&) = delete;
  Column& operator=(const Column&) = delete;
  virtual ~Column() = default;

  /// Once for each column_id: allocates ahead all the buffers whose size is known.
  virtual void allocate_ring(std::int64_t rows, int prefetch) const;

  virtual void begin(std::int64_t rows);
  /// Returns the memory for a row. It may be called again for that row, with another shape.
  virtual std::byte* reserve(std::int64_t row, const Shape& shape);
  /// As RowSink::defer.
  virtual void defer(std::int64_t /*row*/, int /*view*/, const Patch& /*patch*/) {}

  struct Misfit {
    std::int64_t row;
    std::string cause;
  };
  /// Returns the first row that cannot share a batch with the others. It forbids seal().
  virtual std::optional<Misfit> find_misfit() const { return {}; }
  /// Decides the batch's shape, and returns how many pieces of work are left. `batch` has all the
  /// batch's columns, and `key` keys its random draws. Throws what an op throws.
  virtual std::int64_t seal(const Columns& batch, std::uint64_t key);
  virtual void complete(std::int64_t piece) noexcept { gather(piece); }

  /// Returns null for numbers. Otherwise these are the rows, and there is no HostColumn to take.
  virtual const std::vector<std::string>* strings() const { return nullptr; }
  virtual HostColumn take_host_column();
  /// Lets the memory go. It may come at any step.
  virtual void clear();

  const Output& output() const { return spec_.output; }
  const Shape& shape_of(std::int64_t row) const {
    return staged_.empty() ? row_shape_ : staged_[row].shape;
  }
  /// It is valid from begin() for a fixed shape, and otherwise from seal().
  std::byte* address(std::int64_t row) const { return buffer_.get() + row * row_bytes_; }

 protected:
  struct StagedRow {
    Shape shape;
    Buffer data;  ///< Null if the row is in the batch's buffer.
  };

  void allocate(const Shape& row_shape);
  /// Returns the shape that staged rows are padded to.
  virtual Shape padded_shape() const;
  /// Copies a staged row into the batch, and pads it.
  virtual void gather(std::int64_t row) noexcept;

  const ColumnSpec spec_;
  std::int64_t rows_ = 0;
  Shape row_shape_;
  std::size_t row_bytes_ = 0;
  std::vector<StagedRow> staged_;  // Empty for a fixed shape.

 private:
  const std::string padding_;
  Buffer buffer_;
};

/// How pictures of differing sizes are padded to one.
struct PicturePadding {
  int multiple;
  /// The bytes of one pixel of padding, for each plane of a picture in turn.
  std::vector<std::string> pixels;
};

/// Images or masks. Unless they are padded, their last two extents must agree within a batch. If
/// those are not known ahead, the first row to arrive decides them, so that rows still go straight
/// into the batch.
class PictureColumn : public Column {
 public:
  explicit PictureColumn(const ColumnSpec& spec, std::optional<PicturePadding> padding = {})
      : Column(spec), picture_padding_(std::move(padding)) {}

  void begin(std::int64_t rows) override;
  std::byte* reserve(std::int64_t row, const Shape& shape) override;
  std::optional<Misfit> find_misfit() const override;

 protected:
  Shape padded_shape() const override;
  void gather(std::int64_t row) noexcept override;

  const std::optional<PicturePadding> picture_padding_;

 private:
  Mutex mutex_;
  bool is_allocated_ GUARDED_BY(mutex_) = false;
};

/// Where one sample's outputs go.
class RowSink {
 public:
  virtual ~RowSink() = default;

  /// Returns the memory for an output at this shape. A string's shape is its length.
  virtual std::byte* reserve(std::size_t output, const Shape& shape) = 0;
  /// For an output with a device_finish: adds a patch for the GPU to write after the earlier ones.
  virtual void defer(std::size_t /*output*/, int /*view*/, const Patch& /*patch*/) {}
};

/// One row of a batch.
class ColumnSink final : public RowSink {
 public:
  ColumnSink(const Columns& columns, std::int64_t row) : columns_(columns), row_(row) {}

  std::byte* reserve(std::size_t output, const Shape& shape) override {
    return columns_[output]->reserve(row_, shape);
  }
  void defer(std::size_t output, int view, const Patch& patch) override {
    columns_[output]->defer(row_, view, patch);
  }

 private:
  const Columns& columns_;
  std::int64_t row_;
};

}  // namespace feedline
