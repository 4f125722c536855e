// A label is an array that is padded with -1, and whose classes check() counts.
#include "core/array_traits.h"
#include "fields/array.h"

namespace feedline {
namespace {

/// Returns one element of -1. For an unsigned type, that is its largest value.
std::string minus_one(DType dtype) {
  switch (dtype) {
    case DType::kFloat64: return element_of(-1.0);
    case DType::kComplex64: return element_of(-1.0F) + element_of(0.0F);
    case DType::kComplex128: return element_of(-1.0) + element_of(0.0);
    case DType::kBool: return element_of(false);
    case DType::kFloat16:
    case DType::kBFloat16:
    case DType::kFloat32:
      return visit_float_type(dtype,
                              [](auto zero) { return element_of(narrow<decltype(zero)>(-1.0F)); });
    default: return element_of(std::int64_t{-1}).substr(0, size_of(dtype));
  }
}

bool holds_class_numbers(const Field& field) {
  const bool is_list = field.shape.size() == 1 && (field.per_box || field.shape[0] == kVarying);
  return field.kind == Kind::kLabel && is_integer(field.dtype) && (field.shape.empty() || is_list);
}

class LabelProcessor final : public ArrayProcessor {
 public:
  LabelProcessor(const StageSpec& stage, std::size_t position)
      : ArrayProcessor(stage, position, minus_one(stage.schema[position].dtype)) {}

  void tally(const Value& /*value*/, std::span<const std::byte> written, const Shape& /*shape*/,
             CheckReport& report) const override {
    if (is_first(holds_class_numbers)) count_integers(written, field_.dtype, report.labels);
  }
};

}  // namespace

extern const FieldKind kLabelKind = {.name = "label",
                                     .phrase = "a label",
                                     .role = FieldRole::kIndependent,
                                     .make_processor = make_as<LabelProcessor>,
                                     .axes_per_box = 1};

}  // namespace feedline
