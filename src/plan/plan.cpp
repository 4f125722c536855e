#include "plan/plan.h"

#include <algorithm>
#include <utility>

#include "core/tensors.h"
#include "core/text.h"
#include "plan/schema_checks.h"

namespace feedline {
namespace {

bool is_image(const Field& field) {
  return field.kind == Kind::kImage;
}

std::unique_ptr<RowReader> open_value(const Value& value, DecodeMemory& memory,
                                      IndexStore* indexes) {
  const auto* data = reinterpret_cast<const std::uint8_t*>(value.bytes().data());
  if (value.form() == Value::Form::kBytes)
    return open_image({data, value.bytes().size()}, memory, indexes);
  const Shape& shape = value.shape();
  return std::make_unique<MemoryReader>(
      data, Size(static_cast<int>(shape[0]), static_cast<int>(shape[1])),
      static_cast<int>(shape[2]));
}

/// A (channels, height, width) view of memory that the batch owns.
Tensor lend_image(std::byte* data, const Finish& finish, const Shape& shape) {
  Shape strides;
  if (finish.interleaved()) strides = {1, shape[2] * shape[0], shape[0]};
  return {host_storage(Buffer(Buffer(), data)), data, finish.levels.dtype, shape,
          std::move(strides)};
}

}  // namespace

Plan::Plan(Schema schema, std::vector<AnyOp> ops, Layout layout, std::string gpus,
           IndexStore* indexes)
    : schema_(std::move(schema)),
      recipe_(std::move(ops)),
      gpus_(std::move(gpus)),
      indexes_(indexes) {
  check_schema(schema_);
  if (!recipe_.empty() && std::none_of(schema_.begin(), schema_.end(), is_image)) {
    throw ConfigError("the ops work on images, and the source has none. Leave the ops out.");
  }
  for (const Field& field : schema_) {
    outputs_.push_back(is_image(field) ? plan_image(field, layout) : Output{field});
  }
}

Output Plan::plan_image(const Field& field, Layout layout) const {
  const int channels = static_cast<int>(field.shape[2]);
  std::optional<Size> size;
  if (field.shape[0] != kVarying && field.shape[1] != kVarying) {
    size = Size(static_cast<int>(field.shape[0]), static_cast<int>(field.shape[1]));
  }
  size = recipe_.output_size(size);

  Output output = {field, {recipe_.levels(channels), layout}};
  if (!gpus_.empty() && recipe_.converts() && !recipe_.has_value_ops()) {
    output.device_finish = std::exchange(output.host_finish, {});
  }
  output.field.dtype = output.host_finish.levels.dtype;
  output.field.shape = {channels, size ? size->height : kVarying, size ? size->width : kVarying};
  return output;
}

bool Plan::copies_rows() const {
  return std::all_of(outputs_.begin(), outputs_.end(), [](const Output& output) {
    return !is_image(output.field) && output.has_fixed_shape();
  });
}

void Plan::run(Sample& sample, std::uint64_t key, Workspace& workspace, RowSink& sink) const {
  for (std::size_t position = 0; position < schema_.size(); ++position) {
    const Value& value = sample[position];
    check_value(schema_[position], value);
    if (is_image(schema_[position])) {
      run_image(position, value, key, workspace, sink);
      continue;
    }
    const bool is_string = outputs_[position].is_string();
    if (is_string) workspace.shape = {std::ssize(value.bytes())};
    std::copy(value.bytes().begin(), value.bytes().end(),
              sink.reserve(position, is_string ? workspace.shape : value.shape()));
  }
}

void Plan::run_image(std::size_t position, const Value& value, std::uint64_t key,
                     Workspace& workspace, RowSink& sink) const {
  const Output& output = outputs_[position];
  const std::unique_ptr<RowReader> reader = open_value(value, workspace.decoding, indexes_);
  LazyImage& image = workspace.image;
  image.open(*reader, recipe_.decoding().downscale);
  recipe_.apply_pixel_stage(image, key);

  check_pixel_limit(image.size());
  Shape& shape = workspace.shape;
  shape = {reader->channels(), image.size().height, image.size().width};
  if (!matches(shape, output.field.shape)) {
    throw DataError(concat("its image comes out as ", to_text(shape),
                           ", though the schema and the ops promised ",
                           to_text(output.field.shape)));
  }
  std::byte* destination = sink.reserve(position, shape);
  image.write(destination, output.host_finish, recipe_.has_value_ops());
  workspace.decoding.release_if_large();
  if (recipe_.has_value_ops()) {
    recipe_.apply_value_stage(lend_image(destination, output.host_finish, shape), key);
  }
}

std::string Plan::explain() const {
  std::string text;
  for (const Output& output : outputs_) {
    text += output.field.name + ": ";
    if (output.is_string()) {
      text += "a list on the host\n";
    } else if (!is_image(output.field)) {
      text += concat(Choice(output.field.dtype).name(), " ", to_text(output.field.shape),
                     output.is_ragged() ? ", padded, with lengths in " + output.count_name() : "",
                     "\n");
    } else {
      const Finish& finish = output.device_finish ? *output.device_finish : output.host_finish;
      text += concat(
          Choice(finish.levels.dtype).name(), " ", to_text(output.field.shape), " in ",
          Choice(finish.layout).name(), "\n  decode only the region that the first pass reads",
          indexes_ != nullptr ? ", through the seek index" : "",
          recipe_.decoding().downscale ? ", shrunk as far as its resize allows" : "", "\n  ",
          join(recipe_.explain(output.device_finish ? gpus_ : ""), "\n  "), "\n");
    }
  }
  return text;
}

}  // namespace feedline
