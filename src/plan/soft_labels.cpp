#include "plan/soft_labels.h"

#include <algorithm>
#include <cstring>
#include <iomanip>

#include "core/edits.h"
#include "core/tensors.h"
#include "core/text.h"
#include "feedline/error.h"
#include "plan/integer_types.h"

namespace feedline {
namespace {

template <typename T>
T load(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

/// Exact for every number that could be a class.
double load_real(const std::byte* bytes, DType dtype) {
  if (dtype == DType::kFloat64) return load<double>(bytes);
  if (is_level_type(dtype)) {
    return visit_float_type(dtype, [&](auto zero) { return widen(load<decltype(zero)>(bytes)); });
  }
  return visit_integer_type(
      dtype, [&](auto zero) { return static_cast<double>(load<decltype(zero)>(bytes)); });
}

std::size_t find_labels(const MixOp& mixer, const std::vector<Output>& outputs) {
  std::vector<std::string> names;
  for (const Output& output : outputs) {
    if (output.field.name == mixer.label_field()) return names.size();
    names.push_back(output.field.name);
  }
  throw ConfigError(concat(mixer.describe(), " mixes the labels in the field \"",
                           mixer.label_field(), "\", and there is none. The fields are: ",
                           join(names), ". Name the right one with labels_getter."));
}

}  // namespace

SoftLabels::SoftLabels(const MixOp& mixer, const std::vector<Output>& outputs)
    : op_(mixer.describe()) {
  for (const Output& output : outputs) {
    if (output.field.kind != Kind::kMask && output.field.kind != Kind::kBoxes) continue;
    throw ConfigError(concat(op_, " mixes images, and cannot mix the ",
                             output.field.kind == Kind::kMask ? "masks" : "boxes", " in \"",
                             output.field.name,
                             "\" with them. Leave the op out, or drop that field with a Map."));
  }
  position_ = find_labels(mixer, outputs);
  given_ = outputs[position_].field;
  check_label(mixer.classes());
  classes_ = given_.shape.empty() ? mixer.classes() : given_.shape[0];
}

void SoftLabels::check_label(int stated_classes) const {
  const auto refuse = [&](const auto&... words) {
    throw ConfigError(concat(op_, ": the field \"", given_.name, "\" ", words...));
  };
  const Shape& shape = given_.shape;
  const bool is_real = (given_.kind == Kind::kLabel || given_.kind == Kind::kArray) &&
                       given_.dtype <= DType::kFloat64;
  const bool is_number = shape.empty() && given_.dtype <= DType::kInt64;
  const bool is_vector = shape.size() == 1 && shape[0] > 0;
  if (!is_real || !(is_number || is_vector)) {
    refuse(
        "must hold an integer class, or a share for each class, for each sample",
        is_real ? concat(", not ", Choice(given_.dtype).name(), " of shape ", to_text(shape)) : "",
        ". Name another with labels_getter, or convert it with a Map.");
  }
  if (is_number && stated_classes < 1) refuse("holds class numbers, so pass num_classes.");
  if (is_vector && stated_classes != 0 && stated_classes != shape[0]) {
    refuse("has shares for ", shape[0], " classes, not ", stated_classes,
           ". Leave num_classes out, or give one class number for each sample.");
  }
}

std::size_t SoftLabels::given_bytes() const {
  return bytes_of(given_.dtype, given_.shape);
}

void SoftLabels::soften(const std::byte* given, std::byte* shares) const {
  auto* share = reinterpret_cast<float*>(shares);
  if (!given_.shape.empty()) {
    const std::size_t step = size_of(given_.dtype);
    for (std::int64_t label = 0; label < classes_; ++label) {
      share[label] = static_cast<float>(load_real(given + label * step, given_.dtype));
    }
    return;
  }
  const double label = load_real(given, given_.dtype);
  if (label < 0 || label >= static_cast<double>(classes_)) {
    throw DataError(concat("its label is ", std::fixed, std::setprecision(0), label, ", but ", op_,
                           " takes labels from 0 to ", classes_ - 1,
                           ". Correct the label, or num_classes"));
  }
  std::fill_n(share, classes_, 0.0F);
  share[static_cast<std::int64_t>(label)] = 1;
}

}  // namespace feedline
