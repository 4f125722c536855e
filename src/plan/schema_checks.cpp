#include "plan/schema_checks.h"

#include <algorithm>
#include <set>

#include "core/array_traits.h"
#include "core/sample_limits.h"
#include "core/tensors.h"
#include "core/text.h"
#include "plan/sizes.h"

namespace feedline {
namespace {

bool suits_mask(DType dtype) {
  return dtype == DType::kBool || is_integer(dtype);
}

bool is_side(std::int64_t side) {
  return side == kVarying || is_possible_side(side);
}

/// What is wrong with a field's type and shape; empty if nothing is.
std::string fault_of(const Field& field) {
  const Shape& shape = field.shape;
  switch (field.kind) {
    case Kind::kImage:
      if ((field.dtype == DType::kUInt8 || is_level_type(field.dtype)) && shape.size() == 3 &&
          is_side(shape[0]) && is_side(shape[1]) && (shape[2] == 1 || shape[2] == 3)) {
        return {};
      }
      return "is an image, so it must be uint8, or floats, of shape (height, width, 1 or 3)";
    case Kind::kMask:
      if (suits_mask(field.dtype) && (shape.size() == 2 || shape.size() == 3) &&
          shape[0] >= kVarying && is_side(shape.end()[-2]) && is_side(shape.back())) {
        return {};
      }
      return "is a mask, so it must be integers of shape (height, width) or (masks, height, width)";
    case Kind::kBoxes:
      if (field.dtype == DType::kFloat32 && shape.size() == 2 && shape[1] == 4) return {};
      return "holds boxes, so it must be float32 of shape (boxes, 4)";
    case Kind::kTransform:
      if (field.dtype == DType::kFloat32 && shape == Shape{3, 3}) return {};
      return "is a transform, so it must be float32 of shape (3, 3)";
    case Kind::kLabel:
    case Kind::kArray: {
      Shape fixed = shape;
      if (!fixed.empty() && fixed[0] == kVarying) fixed[0] = 1;
      if (within_byte_limit(bytes_of(field.dtype, fixed))) return {};
      return concat("has the shape ", to_text(shape),
                    ". Only its first extent may vary, and a sample may take ", byte_limit_text());
    }
    default: return {};
  }
}

bool can_follow_boxes(const Field& field) {
  if (field.kind == Kind::kMask) return field.shape.size() == 3;
  return (field.kind == Kind::kLabel || field.kind == Kind::kArray || field.kind == Kind::kBoxes) &&
         !field.shape.empty();
}

std::string describe(DType dtype, const Shape& shape) {
  return concat(Choice(dtype).name(), " of shape ", to_text(shape));
}

/// Whether an image's or a mask's array has pixels, and no more than the limit.
bool has_possible_size(const Field& field, const Shape& shape) {
  const std::size_t first = field.kind == Kind::kMask ? shape.size() - 2 : 0;
  return is_possible_side(shape[first]) && is_possible_side(shape[first + 1]) &&
         within_pixel_limit({static_cast<int>(shape[first]), static_cast<int>(shape[first + 1])});
}

}  // namespace

void check_schema(std::string_view owner, const Schema& schema) {
  if (schema.empty()) throw ConfigError(concat(owner, " schema has no fields"));
  const auto boxes = std::count_if(schema.begin(), schema.end(),
                                   [](const Field& field) { return field.kind == Kind::kBoxes; });
  for (const Field& field : schema) {
    std::string fault = fault_of(field);
    if (field.kind == Kind::kBoxes && boxes > 1) {
      fault = "is one of several with boxes. Join them, and tell them apart by a label";
    } else if (field.per_box && boxes == 0) {
      fault = "is tied to boxes, and there are none";
    } else if (field.per_box && !can_follow_boxes(field)) {
      fault = "is tied to boxes, so it must be numbers whose first axis has a row for each";
    }
    if (!fault.empty()) throw ConfigError(concat(owner, " field \"", field.name, "\" ", fault));
  }
}

void check_batch_names(const std::vector<Output>& outputs) {
  std::set<std::string> names = {"valid"};
  for (const Output& output : outputs) {
    if (names.insert(output.field.name).second &&
        (!output.is_ragged() || names.insert(output.count_name()).second)) {
      continue;
    }
    throw ConfigError(concat("the field \"", output.field.name,
                             "\" clashes with another name in the batch. Rename it."));
  }
}

void check_value(std::string_view owner, const Field& field, const Value& value) {
  const auto fail = [&](const std::string& why) {
    throw DataError(concat(owner, " field \"", field.name, "\" ", why));
  };
  const bool is_mask = field.kind == Kind::kMask;
  const bool is_image = field.kind == Kind::kImage;
  if (value.form() == Value::Form::kBytes) {
    const bool decodes = is_image ? field.dtype == DType::kUInt8 : is_mask && !field.per_box;
    if (is_string(field.kind) || decodes) return;
    fail(concat("has bytes, and should be ", describe(field.dtype, field.shape)));
  }
  if (value.form() == Value::Form::kUnset && field.kind == Kind::kTransform) return;
  if (value.form() != Value::Form::kArray) fail("was not set");
  if (is_string(field.kind)) fail("has numbers, and should have text or bytes");
  const bool type_suits = is_mask ? suits_mask(value.dtype()) : value.dtype() == field.dtype;
  if (!type_suits || !matches(value.shape(), field.shape)) {
    fail(concat("is ", describe(value.dtype(), value.shape()), ", and should be ",
                describe(field.dtype, field.shape)));
  }
  if ((is_image || is_mask) && !has_possible_size(field, value.shape())) {
    fail(concat("has the shape ", to_text(value.shape()), ", which is empty or over the limit of ",
                pixel_limit_text()));
  }
}

bool matches(const Shape& shape, const Shape& pattern) {
  return std::equal(
      shape.begin(), shape.end(), pattern.begin(), pattern.end(),
      [](std::int64_t is, std::int64_t wanted) { return wanted == kVarying || is == wanted; });
}

}  // namespace feedline
