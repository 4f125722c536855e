#include "cpp/batches.h"

#include <numeric>

namespace feedline::test {
namespace {

void append_rows(const Batch& batch, Rows& rows) {
  for (const Batch& part : batch.parts()) {
    std::vector<Tensor> fields;
    for (const std::string& name : part.names()) fields.push_back(part[name].to_host());
    for (std::int64_t row = 0; row < part.size(); ++row) {
      std::string bytes;
      for (const Tensor& field : fields) {
        const std::size_t length = field.bytes() / part.size();
        bytes.append(static_cast<const char*>(field.raw_data()) + row * length, length);
      }
      rows.push_back({part.indices()[row], part.valid()[row] != 0, bytes});
    }
  }
}

/// A batch's shape or strides in the order height, width, channels.
Shape as_hwc(const Shape& axes, Layout layout) {
  if (layout == Layout::kNHWC) return {axes[1], axes[2], axes[3]};
  return {axes[2], axes[3], axes[1]};
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Row& row) {
  return out << row.index << (row.valid ? "" : " (invalid)") << " #"
             << std::hash<std::string>()(row.bytes) % 10000;
}

Rows rows_of(const Batch& batch) {
  Rows rows;
  append_rows(batch, rows);
  return rows;
}

Rows rows_of(Loader& loader) {
  Rows rows;
  for (const Batch& batch : loader.epoch()) append_rows(batch, rows);
  return rows;
}

Indices indices_of(const Rows& rows) {
  Indices indices;
  for (const Row& row : rows) {
    if (row.valid) indices.push_back(row.index);
  }
  return indices;
}

Indices counting(std::int64_t first, std::int64_t end) {
  Indices indices(end - first);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

Rows take_batches(Loader& loader, std::int64_t count) {
  Rows rows;
  Epoch epoch = loader.epoch();
  for (std::int64_t step = 0; step < count; ++step) append_rows(epoch.next().value(), rows);
  return rows;
}

Batch load_one(const AnySource& source, const std::vector<AnyOp>& ops, Layout layout) {
  Loader loader(source, ops, {.batch_size = 1, .layout = layout, .threads = 1, .prefetch = 1});
  return loader.peek().value();
}

Image load_image(const AnySource& source, const std::vector<AnyOp>& ops, Layout layout) {
  const Tensor tensor = load_one(source, ops, layout)["image"];
  const Shape shape = as_hwc(tensor.shape(), layout);
  const Shape strides = as_hwc(tensor.strides(), layout);
  const std::uint8_t* data = tensor.data<std::uint8_t>();
  Image image = {Size(shape[0], shape[1]), static_cast<int>(shape[2]), {}};
  for (int row = 0; row < image.size.height; ++row) {
    for (int column = 0; column < image.size.width; ++column) {
      for (int channel = 0; channel < image.channels; ++channel) {
        image.pixels.push_back(data[row * strides[0] + column * strides[1] + channel * strides[2]]);
      }
    }
  }
  return image;
}

std::int64_t offset_of(const Tensor& images, Layout layout, int row, int column, int channel) {
  const Shape strides = as_hwc(images.strides(), layout);
  return row * strides[0] + column * strides[1] + channel * strides[2];
}

}  // namespace feedline::test
