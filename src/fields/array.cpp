// Arrays and labels: numbers that the ops leave alone.
#include <algorithm>

#include "core/array_traits.h"
#include "feedline/detail/field_names.h"
#include "feedline/ops/views.h"
#include "fields/processor.h"

namespace feedline {
namespace {

bool crops_or_resizes(const OpNode& node) {
  using Work = SceneOp::Work;
  return node.scene != nullptr &&
         (node.scene->work() == Work::kCrop || node.scene->work() == Work::kResize);
}

/// Numbers that are copied as they are, less the rows of any boxes that were dropped.
class ArrayProcessor : public FieldProcessor {
 public:
  /// For `padding`, see Column.
  ArrayProcessor(const StageSpec& stage, std::size_t position, const std::string& padding = {})
      : FieldProcessor(stage, position), may_be_points_(detail::may_be_points(field_)) {
    Shape fixed = field_.shape;
    if (!fixed.empty() && fixed[0] == kVarying) fixed[0] = 1;
    if (!within_byte_limit(bytes_of(field_.dtype, fixed))) {
      refuse_field(concat("has the shape ", to_text(field_.shape),
                          ". Only its first extent may vary, and a sample may take ",
                          byte_limit_text()));
    }
    if (detail::may_be_boxes(field_) && stage.count(Kind::kBoxes) == 0 &&
        find_node(stage.ops, crops_or_resizes) != nullptr) {
      refuse_field(
          "seems to hold boxes, which would not move with the image. Call it "
          R"("boxes", or give it that kind in kinds=, and state its format with )"
          "Decode(box_format=...). To leave it as it is, rename it.");
    }
    if (stage.clip && field_.shape.size() >= 2 &&
        find_node(stage.ops, crops_or_resizes) != nullptr &&
        detail::annotation_by_name(field_.name, detail::Holding::kGrid)) {
      refuse_field(
          "seems to hold boxes or masks, which would not move with the video. Give it that kind "
          "in kinds=. To leave it as it is, rename it.");
    }
    const auto moves = [](const OpNode& node) {
      return crops_or_resizes(node) || as<Views>(node.op) != nullptr;
    };
    if (may_be_points_ && find_node(stage.ops, moves) != nullptr) refuse_field(points_advice());
    add_output(field_, column_of<Column>(padding));
  }

  void write(const Value& value, RowContext& row) const override {
    // Nothing tells ahead whether an op warps.
    if (may_be_points_ && row.workspace.scene.transform != kIdentity) refuse_value(points_advice());
    Shape& shape = row.workspace.shape = value.shape();
    if (!field_.per_box) {
      std::copy_n(value.bytes().data(), value.bytes().size(), reserve(row));
      return;
    }
    shape[0] = 1;
    const std::size_t box_bytes = bytes_of(field_.dtype, shape);
    const std::span<const BoxOrigin> kept = row.workspace.scene.objects.origins();
    shape[0] = std::ssize(kept);
    std::byte* to = reserve(row);
    for (const auto [sample, box] : kept) {
      to = std::copy_n((*sample)[position_].bytes().data() + box * box_bytes, box_bytes, to);
    }
  }

 private:
  std::string points_advice() const {
    const std::string_view kind = Choice(may_be_points_.value_or(Kind::kKeypoints)).name();
    return concat("seems to hold points, which would not move with the image. Give it the kind \"",
                  kind, "\", as in kinds={\"", field_.name, "\": \"", kind,
                  "\"} or Arrays.of_kind(). To leave it as it is, rename it.");
  }

  const std::optional<Kind> may_be_points_;
};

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

/// An array that is padded with -1, and whose classes check() counts.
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

extern const FieldKind kArrayKind = {.name = "array",
                                     .phrase = "an array",
                                     .role = FieldRole::kIndependent,
                                     .make_processor = make_as<ArrayProcessor>,
                                     .axes_per_box = 1};

extern const FieldKind kLabelKind = {.name = "label",
                                     .phrase = "a label",
                                     .role = FieldRole::kIndependent,
                                     .make_processor = make_as<LabelProcessor>,
                                     .axes_per_box = 1};

}  // namespace feedline
