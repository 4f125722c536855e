#include "sources/arrays/roles.h"

#include <algorithm>

#include "core/array_traits.h"
#include "core/text.h"
#include "feedline/detail/field_names.h"
#include "feedline/error.h"
#include "sources/arrays/numbers.h"
#include "sources/medium.h"

namespace feedline {
namespace {

[[noreturn]] void refuse(const StoredField& array, std::string_view rule) {
  throw ConfigError(concat("the array \"", array.name, "\" is ", Choice(array.dtype).name(),
                           " with rows of shape ", to_text(array.shape), ". ", rule));
}

bool looks_like_image(const StoredField& array) {
  const Shape& shape = array.shape;
  return array.dtype == DType::kUInt8 &&
         (shape.size() == 2 || (shape.size() == 3 && (shape[2] == 1 || shape[2] == 3)));
}

bool is_image(const StoredField& array) {
  return array.kind ? array.kind == Kind::kImage : array.name == "image" && looks_like_image(array);
}

detail::Holding holding_of(const StoredField& array, const StoredField& image) {
  const Shape& shape = array.shape;
  if (shape.size() < 2) return detail::Holding::kNumbers;
  const bool is_picture = shape.size() == 2 && image.shape.size() >= 2 &&
                          shape[0] == image.shape[0] && shape[1] == image.shape[1] &&
                          (is_integer(array.dtype) || array.dtype == DType::kBool);
  return is_picture ? detail::Holding::kPicture : detail::Holding::kGrid;
}

Kind kind_of(const StoredField& array, const StoredField* image) {
  if (array.kind) return *array.kind;
  if (is_image(array)) return Kind::kImage;
  const Kind plain = array.name == "label" ? Kind::kLabel : Kind::kArray;
  if (image == nullptr) return plain;
  if (const auto points = detail::points_by_name(array.name, array.shape)) return *points;
  return detail::annotation_by_name(array.name, holding_of(array, *image)).value_or(plain);
}

Role image_role(const StoredField& array) {
  if (!looks_like_image(array)) refuse(array, "An image is uint8, as (H, W, 1 or 3) or (H, W).");
  Shape shape = array.shape;
  shape.resize(3, 1);
  return {Field::image(array.name, shape), DType::kUInt8, shape};
}

Role mask_role(const StoredField& array, const StoredField* image) {
  if (image == nullptr || image->shape.size() < 2) refuse(array, "A mask needs an image.");
  const Shape size(image->shape.begin(), image->shape.begin() + 2);
  const Shape shape = array.shape == Shape{size[0], size[1], 1} ? size : array.shape;
  const DType dtype = array.dtype == DType::kBool ? DType::kUInt8 : array.dtype;
  const bool fits = shape == size || (shape.size() == 3 && Shape{shape[1], shape[2]} == size);
  if (!fits || !is_integer(dtype)) {
    refuse(array, concat("To move with the image, it must be integers of shape ", to_text(size),
                         ", or a stack of those. To leave it as it is, rename it."));
  }
  return {Field::mask(array.name, shape == size ? DType::kInt64 : dtype, shape), dtype, shape};
}

Role boxes_role(const StoredField& array) {
  const Shape shape = array.shape == Shape{4} ? Shape{1, 4} : array.shape;
  if (shape.size() != 2 || shape[1] != 4 || !can_convert(array.dtype, DType::kFloat32)) {
    refuse(array,
           "To move with the image, it must be float32, float64 or integers of shape (boxes, 4). "
           "To leave it as it is, rename it.");
  }
  return {Field::boxes(array.name), DType::kFloat32, shape};
}

Role points_role(const StoredField& array, Kind kind) {
  if (!can_convert(array.dtype, DType::kFloat32)) {
    refuse(array, "To move with the image, it must be float32, float64 or integers.");
  }
  return {{array.name, kind, DType::kFloat32, array.shape}, DType::kFloat32, array.shape};
}

Role label_role(const StoredField& array) {
  const DType dtype = is_integer(array.dtype) ? DType::kInt64 : array.dtype;
  return {Field::label(array.name, dtype, array.shape), dtype, array.shape};
}

/// Rows with no shape are encoded files.
Role media_role(const StoredField& array, Kind kind) {
  const Shape& shape = array.shape;
  Field field = Medium::of(kind).field(array.name);
  if (shape.empty()) return {field, array.dtype, shape};
  field.shape = shape;
  if (kind == Kind::kVideo) {
    if (array.dtype != DType::kUInt8 || shape.size() != 4 || (shape[3] != 1 && shape[3] != 3)) {
      refuse(array, "A video is uint8, as (frames, H, W, 1 or 3).");
    }
  } else if (shape.size() > 2 ||
             (array.dtype != DType::kFloat32 && array.dtype != DType::kFloat64)) {
    refuse(array, "A sound is float32 or float64, as (samples) or (channels, samples).");
  }
  return {field, field.dtype, shape};
}

Role role_of(const StoredField& array, const StoredField* image) {
  const Kind kind = kind_of(array, image);
  switch (kind) {
    case Kind::kImage: return image_role(array);
    case Kind::kMask: return mask_role(array, image);
    case Kind::kBoxes: return boxes_role(array);
    case Kind::kKeypoints:
    case Kind::kOrientedBoxes: return points_role(array, kind);
    case Kind::kVideo:
    case Kind::kAudio: return media_role(array, kind);
    case Kind::kLabel: return label_role(array);
    default: return {{array.name, kind, array.dtype, array.shape}, array.dtype, array.shape};
  }
}

/// Marks fields such as `labels`, so that an op drops their rows along with the boxes.
void tie_to_boxes(const StoredField& array, std::int64_t boxes, Role& role) {
  const Kind kind = role.field.kind;
  const bool has_rows = kind == Kind::kMask
                            ? role.shape.size() == 3
                            : (kind == Kind::kLabel || kind == Kind::kArray) && !role.shape.empty();
  if (array.name == "labels" && !array.kind && kind != Kind::kMask) {
    role = label_role(array);
    if (role.shape.empty() && boxes == 1) role.shape = role.field.shape = {1};
    if (role.shape.empty() || role.shape[0] != boxes) {
      refuse(array,
             concat("It must have a label for each of the ", boxes, " boxes, or another name."));
    }
  } else if (detail::has_points_per_object(kind, role.shape)) {
    if (role.shape[0] != boxes) return;
  } else if (!detail::is_named_per_box(array.name) || !has_rows || role.shape[0] != boxes) {
    return;
  }
  role.field.shape[0] = kVarying;
  role.field.per_box = true;
}

}  // namespace

std::vector<Role> assign_roles(const std::vector<StoredField>& stored) {
  const auto image = std::ranges::find_if(stored, is_image);
  std::vector<Role> roles;
  std::optional<std::int64_t> boxes;
  for (const StoredField& array : stored) {
    roles.push_back(role_of(array, image == stored.end() ? nullptr : &*image));
    if (roles.back().field.kind == Kind::kBoxes) boxes = roles.back().shape[0];
  }
  for (std::size_t position = 0; boxes && position < stored.size(); ++position) {
    tie_to_boxes(stored[position], *boxes, roles[position]);
  }
  return roles;
}

}  // namespace feedline
