#include "fields/column.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <span>
#include <utility>

#include "core/arithmetic.h"
#include "core/array_traits.h"
#include "core/text.h"
#include "feedline/error.h"
#include "scene/coordinates.h"

namespace feedline {
namespace {

// Handing a smaller row to another thread costs about as much as copying it.
constexpr std::size_t kRowWorthSharing = std::size_t{64} << 10U;

/// Fills `bytes` with copies of `element`, or with zeros if that is empty.
void fill_with(const std::string& element, std::byte* start, std::size_t bytes) {
  if (element.empty() || bytes == 0) {
    std::memset(start, 0, bytes);
    return;
  }
  std::memcpy(start, element.data(), element.size());
  for (std::size_t done = element.size(); done < bytes; done *= 2) {
    std::memcpy(start + done, start, std::min(done, bytes - done));
  }
}

/// Holds extents of another column's rows, from `axis` on.
class ExtentsColumn final : public Column {
 public:
  ExtentsColumn(const ColumnSpec& spec, std::size_t measured, std::size_t axis)
      : Column(spec), measured_(measured), axis_(axis) {}

  std::int64_t seal(const Columns& batch, std::uint64_t /*key*/) override {
    for (std::int64_t row = 0; row < rows_; ++row) {
      std::memcpy(address(row), &batch[measured_]->shape_of(row)[axis_], row_bytes_);
    }
    return 0;
  }

 private:
  std::size_t measured_;
  std::size_t axis_;
};

}  // namespace

bool Output::has_fixed_shape() const {
  return !is_string(field.kind) && std::ranges::count(field.shape, kVarying) == 0;
}

Tensor Output::tensor(Buffer buffer, Shape shape) const {
  std::byte* data = buffer.get();
  if (layout) return image_tensor(host_storage(std::move(buffer)), field.dtype, shape, *layout);
  return {host_storage(std::move(buffer)), data, field.dtype, std::move(shape)};
}

Tensor Output::delivered(Tensor rows) const {
  if (!channels_before_frames) return rows;
  Shape shape = rows.shape();
  Shape strides = rows.strides();
  std::swap(shape.end()[-4], shape.end()[-3]);
  std::swap(strides.end()[-4], strides.end()[-3]);
  return {rows.storage(), rows.raw_data(), rows.dtype(), std::move(shape), std::move(strides)};
}

std::vector<Output> batch_outputs_for(const std::vector<Output>& outputs) {
  std::vector<Output> all = outputs;
  for (std::size_t position = 0; position < outputs.size(); ++position) {
    const Output& output = outputs[position];
    if (output.is_ragged) {
      all.push_back({Field::array(output.count_name(), DType::kInt64, {}),
                     column_of<ExtentsColumn>(position, std::size_t{0})});
    }
    if (output.reports_size) {
      all.push_back({Field::array(output.size_name(), DType::kInt64, {2}),
                     column_of<ExtentsColumn>(position, output.field.shape.size() - 2)});
    }
  }
  all.push_back({Field::array("valid", DType::kBool, {}), column_of<Column>()});

  std::set<std::string> names;
  for (const Output& output : all) {
    if (names.insert(output.field.name).second) continue;
    throw ConfigError(concat("the field \"", output.field.name,
                             "\" clashes with another name in the batch. Rename it."));
  }
  return all;
}

void Column::allocate_ring(std::int64_t rows, int prefetch) const {
  if (!output().has_fixed_shape()) return;
  spec_.destination.reserve(spec_.column_id, output().field.dtype,
                            with_rows(rows, output().field.shape), output().device_finish,
                            prefetch);
}

void Column::begin(std::int64_t rows) {
  rows_ = rows;
  if (output().has_fixed_shape()) {
    allocate(output().field.shape);
  } else {
    staged_.resize(rows);
  }
}

void Column::allocate(const Shape& row_shape) {
  const DType dtype = output().field.dtype;
  row_shape_ = row_shape;
  row_bytes_ = bytes_of(dtype, row_shape);
  buffer_ =
      spec_.destination.host_buffer(spec_.column_id, bytes_of(dtype, with_rows(rows_, row_shape)));
}

std::byte* Column::reserve(std::int64_t row, const Shape& shape) {
  if (staged_.empty()) return address(row);
  StagedRow& staged = staged_[row];
  staged.shape = shape;
  staged.data.reset();
  staged.data =
      spec_.destination.scratch_buffer(spec_.column_id, bytes_of(output().field.dtype, shape));
  return staged.data.get();
}

std::int64_t Column::seal(const Columns& /*batch*/, std::uint64_t /*key*/) {
  if (staged_.empty() || !staged_.front().data) return 0;
  allocate(padded_shape());
  if (row_bytes_ >= kRowWorthSharing) return rows_;
  for (std::int64_t row = 0; row < rows_; ++row) gather(row);
  return 0;
}

Shape Column::padded_shape() const {
  Shape shape = shape_of(0);
  for (const StagedRow& staged : staged_) {
    std::ranges::transform(shape, staged.shape, shape.begin(), std::ranges::max);
  }
  return shape;
}

void Column::gather(std::int64_t row) noexcept {
  StagedRow& staged = staged_[row];
  const std::size_t bytes = bytes_of(output().field.dtype, staged.shape);
  std::memcpy(address(row), staged.data.get(), bytes);
  staged.data.reset();
  fill_with(padding_, address(row) + bytes, row_bytes_ - bytes);
}

HostColumn Column::take_host_column() {
  return {spec_.column_id, output().tensor(std::move(buffer_), with_rows(rows_, row_shape_)),
          output().device_finish};
}

void Column::clear() {
  buffer_.reset();
  staged_.clear();
}

void PictureColumn::begin(std::int64_t rows) {
  Column::begin(rows);
  const MutexLock lock(mutex_);
  is_allocated_ = false;
}

std::byte* PictureColumn::reserve(std::int64_t row, const Shape& shape) {
  if (staged_.empty() || output().is_ragged || picture_padding_) return Column::reserve(row, shape);
  {
    const MutexLock lock(mutex_);
    if (!is_allocated_) allocate(shape);
    is_allocated_ = true;
  }
  // A row of another size most likely fails the batch. It is staged all the same, since the row
  // that decided may yet be replaced, and so that timing does not choose the error.
  if (shape != row_shape_) return Column::reserve(row, shape);
  staged_[row].shape = shape;
  staged_[row].data.reset();
  return address(row);
}

std::optional<Column::Misfit> PictureColumn::find_misfit() const {
  if (picture_padding_) return std::nullopt;
  for (std::int64_t row = 1; row < std::ssize(staged_); ++row) {
    const Size first = picture_size(shape_of(0));
    const Size size = picture_size(shape_of(row));
    if (size == first) continue;
    return Misfit{
        row, concat("its ", Choice(output().field.kind).name(), " comes out at ", size.width, "x",
                    size.height, ", and the batch's first at ", first.width, "x", first.height,
                    ". Add an op that gives one size, such as Resize((height, width)), "
                    "CenterCrop or RandomResizedCrop, or end the ops with PadToLargest")};
  }
  return std::nullopt;
}

Shape PictureColumn::padded_shape() const {
  Shape shape = Column::padded_shape();
  if (!picture_padding_) return shape;
  for (std::int64_t& side : std::span(shape).last(2)) {
    side = round_up(side, std::int64_t{picture_padding_->multiple});
  }
  check_held_size(picture_size(shape));
  return shape;
}

void PictureColumn::gather(std::int64_t row) noexcept {
  if (!picture_padding_) return Column::gather(row);
  StagedRow& staged = staged_[row];
  const Size own = picture_size(staged.shape);
  const Size padded = picture_size(row_shape_);
  const std::vector<std::string>& pixels = picture_padding_->pixels;
  const std::size_t own_line = own.width * pixels.front().size();
  const std::size_t line = padded.width * pixels.front().size();

  const std::byte* from = staged.data.get();
  const std::byte* const end = from + bytes_of(output().field.dtype, staged.shape);
  std::byte* to = address(row);
  for (std::size_t plane = 0; from != end; ++plane) {
    const std::string& pixel = pixels[plane % pixels.size()];
    const std::byte* const first_margin = to + own_line;
    fill_with(pixel, to + own_line, line - own_line);
    for (int y = 0; y < own.height; ++y, from += own_line, to += line) {
      std::memcpy(to, from, own_line);
      if (y > 0) std::memcpy(to + own_line, first_margin, line - own_line);
    }
    const std::size_t below = (padded.height - own.height) * line;
    fill_with(pixel, to, below);
    to += below;
  }
  std::memset(to, 0, address(row + 1) - to);  // A row may have fewer masks than the others.
  staged.data.reset();
}

}  // namespace feedline
