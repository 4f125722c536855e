#include "plan/annotations.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "codecs/mask.h"
#include "core/array_traits.h"
#include "core/tensors.h"
#include "core/text.h"
#include "kernels/transpose.h"
#include "plan/matrix.h"
#include "plan/schema_checks.h"

namespace feedline {
namespace {

void turn_upright(Value& mask, Orientation orientation, Workspace& workspace) {
  const Size size = picture_size(mask.shape());
  Value& spare = workspace.spare;
  if (orientation.flip_horizontal || orientation.flip_vertical) {
    MaskMap& map = workspace.scene.mask_map;
    map.open(size);
    map.apply(View{View::whole(size).window, size, orientation.flip_horizontal,
                   orientation.flip_vertical});
    map.write(mask.bytes().data(), mask.dtype(), spare.allocate(mask.dtype(), mask.shape()).data(),
              mask.dtype(), false);
    std::swap(mask, spare);
  }
  if (orientation.transpose) {
    transpose(mask.bytes().data(), size.height, size.width, size_of(mask.dtype()),
              spare.allocate(mask.dtype(), {size.width, size.height}).data());
    std::swap(mask, spare);
  }
}

/// Such as " (a.png)". An address's query may be a secret.
std::string name_file(const Value& value) {
  const std::string_view whole = value.location().path;
  const std::string_view path = whole.substr(0, whole.find('?'));
  return path.empty() ? "" : concat(" (", path.substr(path.rfind('/') + 1), ")");
}

/// True if its EXIF orientation has turned it.
bool decode_in_place(Value& mask, const DecodeOptions& options, Workspace& workspace) {
  const Charge charge(Activity::kDecode);
  const Bytes file = file_in(mask);
  const Orientation orientation =
      Orientation::from_exif(options.orient.value_or(true) ? exif_orientation(file) : 1);
  try {
    decode_mask(file, options, workspace.decoding, workspace.spare);
  } catch (const DataError& error) {
    throw DataError(concat("its mask", name_file(mask), " cannot be used: ", error.cause()));
  }
  std::swap(mask, workspace.spare);
  turn_upright(mask, orientation, workspace);
  return !orientation.changes_nothing();
}

void write_masks(const Field& field, const Value& value, Workspace& workspace, RowSink& sink,
                 std::size_t output) {
  const MaskMap& map = workspace.scene.mask_map;
  const std::span<const int> kept = workspace.scene.box_list.rows();
  Shape& shape = workspace.shape = value.shape();
  const std::size_t from_bytes = size_of(value.dtype()) * shape.end()[-2] * shape.back();
  shape.end()[-2] = map.size().height;
  shape.back() = map.size().width;
  if (field.per_box) shape[0] = std::ssize(kept);
  const std::size_t to_bytes = size_of(field.dtype) * shape.end()[-2] * shape.back();

  std::byte* to = sink.reserve(output, shape);
  for (std::int64_t mask = 0; mask < (shape.size() == 3 ? shape[0] : 1); ++mask) {
    // What an op uncovers belongs to no object, whatever class it is filled with.
    map.write(value.bytes().data() + (field.per_box ? kept[mask] : mask) * from_bytes,
              value.dtype(), to + mask * to_bytes, field.dtype, !field.per_box);
  }
}

void write_kept_rows(const Value& value, Workspace& workspace, RowSink& sink, std::size_t output) {
  Shape& shape = workspace.shape = value.shape();
  shape[0] = 1;
  const std::size_t row_bytes = bytes_of(value.dtype(), shape);
  const std::span<const int> kept = workspace.scene.box_list.rows();
  shape[0] = std::ssize(kept);
  std::byte* to = sink.reserve(output, shape);
  for (const int row : kept) {
    to = std::copy_n(value.bytes().data() + row * row_bytes, row_bytes, to);
  }
}

/// A value that is set holds the moves before a SampleOp.
void write_transform(const Value& value, Workspace& workspace, RowSink& sink, std::size_t output) {
  Matrix earlier = kIdentity;
  if (value.form() == Value::Form::kArray) {
    std::copy_n(reinterpret_cast<const float*>(value.bytes().data()), 9, earlier.begin());
  }
  const Matrix whole = compose(earlier, workspace.scene.transform);
  std::array<float, 9> numbers = {};
  std::copy(whole.begin(), whole.end(), numbers.begin());
  std::memcpy(sink.reserve(output, workspace.shape = {3, 3}), numbers.data(), sizeof(numbers));
}

}  // namespace

Annotations::Annotations(const Schema& schema) {
  for (std::size_t position = 0; position < schema.size(); ++position) {
    const Kind kind = schema[position].kind;
    if (kind == Kind::kBoxes) boxes_ = position;
    follow_image_ |= kind == Kind::kBoxes || kind == Kind::kMask || kind == Kind::kTransform;
  }
}

Field Annotations::output_field(Field field, const std::optional<ImageType>& image) {
  if (field.per_box || field.kind == Kind::kBoxes) field.shape[0] = kVarying;
  if (field.kind == Kind::kMask && image) {
    field.shape.end()[-2] = image->size ? image->size->height : kVarying;
    field.shape.back() = image->size ? image->size->width : kVarying;
  }
  return field;
}

AnnotationsOf Annotations::prepare(Sample& sample, const DecodeOptions& options,
                                   Workspace& workspace) const {
  AnnotationsOf found;
  std::optional<Size>& mask_size = found.mask_size;
  for (std::size_t position = 0; follow_image_ && position < sample.schema().size(); ++position) {
    const Field& field = sample.schema()[position];
    Value& value = sample[position];
    if (field.kind == Kind::kMask) {
      if (value.form() == Value::Form::kBytes) {
        found.is_mask_turned |= decode_in_place(value, options, workspace);
        check_value("the decoded", field, value);
      } else if (!options.palette.empty() || options.mask_threshold) {
        throw DataError(concat("its \"", field.name,
                               "\" is an array of class numbers, and Decode's "
                               "palette and mask_threshold are for files"));
      }
      const Size size = picture_size(value.shape());
      if (mask_size.value_or(size) != size) {
        throw DataError(concat("its masks differ in height and width: ", to_text(*mask_size),
                               " and ", to_text(size)));
      }
      mask_size = size;
    }
    if (field.per_box && value.shape()[0] != boxes(sample)->shape()[0]) {
      throw DataError(concat("it has ", boxes(sample)->shape()[0], " boxes, and ", value.shape()[0],
                             " rows of \"", field.name, "\""));
    }
  }
  workspace.scene.annotate(boxes(sample), mask_size, options.box_format.value_or(BoxFormat::kXyxy));
  if (!options.normalized_boxes.value_or(false)) found.boxes = workspace.scene.boxes();
  found.has_any = mask_size || !workspace.scene.boxes().empty();
  return found;
}

void Annotations::write(const Field& field, const Value& value, Workspace& workspace, RowSink& sink,
                        std::size_t output) {
  if (field.kind == Kind::kMask) return write_masks(field, value, workspace, sink, output);
  if (field.kind == Kind::kTransform) return write_transform(value, workspace, sink, output);
  if (field.per_box && field.kind != Kind::kBoxes) {
    return write_kept_rows(value, workspace, sink, output);
  }

  std::span<const std::byte> bytes = value.bytes();
  Shape& shape = workspace.shape;
  if (field.kind == Kind::kBoxes) {
    bytes = std::as_bytes(workspace.scene.boxes());
    shape = {std::ssize(workspace.scene.boxes()), 4};
  } else if (is_string(field.kind)) {
    shape = {std::ssize(bytes)};
  } else {
    shape = value.shape();
  }
  std::copy(bytes.begin(), bytes.end(), sink.reserve(output, shape));
}

}  // namespace feedline
