#include "plan/schema_checks.h"

#include <algorithm>
#include <set>

#include "core/sample_limits.h"
#include "core/tensors.h"
#include "core/text.h"

namespace feedline {
namespace {

[[noreturn]] void refuse(const Field& field, std::string_view why) {
  throw ConfigError(concat("the source's field \"", field.name, "\" ", why));
}

void check_image(const Field& field) {
  const auto is_side = [](std::int64_t side) {
    return side == kVarying || (side > 0 && side <= kMaxSide);
  };
  const Shape& shape = field.shape;
  if (field.dtype != DType::kUInt8 || shape.size() != 3 || !is_side(shape[0]) ||
      !is_side(shape[1]) || (shape[2] != 1 && shape[2] != 3)) {
    refuse(field, "is an image, so it must be uint8 of shape (height, width, 1 or 3)");
  }
}

void check_numbers(const Field& field) {
  Shape fixed = field.shape;
  if (!fixed.empty() && fixed[0] == kVarying) fixed[0] = 1;
  if (!within_byte_limit(bytes_of(field.dtype, fixed))) {
    refuse(field, concat("has the shape ", to_text(field.shape),
                         ". Only its first extent may vary, and a sample may take ",
                         byte_limit_text(), "."));
  }
}

std::string describe(DType dtype, const Shape& shape) {
  return concat(Choice(dtype).name(), " of shape ", to_text(shape));
}

}  // namespace

void check_schema(const Schema& schema) {
  if (schema.empty()) throw ConfigError("the source's schema has no fields");
  std::set<std::string> names = {"valid"};
  for (const Field& field : schema) {
    bool is_new = names.insert(field.name).second;
    switch (field.kind) {
      case Kind::kImage: check_image(field); break;
      case Kind::kMask:
      case Kind::kBoxes:
      case Kind::kTransform:
        refuse(field, "holds masks or boxes, which no op can move. Declare it as an array.");
      case Kind::kLabel:
      case Kind::kArray:
        check_numbers(field);
        if (!field.shape.empty() && field.shape[0] == kVarying) {
          is_new = is_new && names.insert(field.name + "_count").second;
        }
        break;
      case Kind::kText:
      case Kind::kBytes: break;
    }
    if (!is_new) refuse(field, "clashes with another name in the batch. Rename it.");
  }
}

void check_value(const Field& field, const Value& value) {
  const auto fail = [&](const std::string& why) {
    throw DataError(concat("the source's field \"", field.name, "\" ", why));
  };
  const bool wants_string = is_string(field.kind);
  if (value.form() == Value::Form::kBytes) {
    if (wants_string || (field.kind == Kind::kImage && field.shape[2] == 3)) return;
    fail(concat("has bytes, and should be ", describe(field.dtype, field.shape)));
  }
  if (value.form() != Value::Form::kArray) fail("was not set");
  if (wants_string) fail("has numbers, and should have text or bytes");
  if (value.dtype() != field.dtype || !matches(value.shape(), field.shape)) {
    fail(concat("is ", describe(value.dtype(), value.shape()), ", and should be ",
                describe(field.dtype, field.shape)));
  }
  if (field.kind == Kind::kImage &&
      (value.bytes().empty() || std::max(value.shape()[0], value.shape()[1]) > kMaxSide)) {
    fail(concat("is an image of shape ", to_text(value.shape())));
  }
}

bool matches(const Shape& shape, const Shape& pattern) {
  return std::equal(
      shape.begin(), shape.end(), pattern.begin(), pattern.end(),
      [](std::int64_t is, std::int64_t wanted) { return wanted == kVarying || is == wanted; });
}

}  // namespace feedline
