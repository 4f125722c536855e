#include "fields/array.h"

#include <algorithm>

#include "feedline/detail/field_names.h"

namespace feedline {
namespace {

bool crops_or_resizes(const OpNode& node) {
  using Work = SceneOp::Work;
  return node.scene != nullptr &&
         (node.scene->work() == Work::kCrop || node.scene->work() == Work::kResize);
}

}  // namespace

ArrayProcessor::ArrayProcessor(const StageSpec& stage, std::size_t position,
                               const std::string& padding)
    : FieldProcessor(stage, position) {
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
  add_output(field_, column_of<Column>(padding));
}

void ArrayProcessor::write(const Value& value, RowContext& row) const {
  Shape& shape = row.workspace.shape = value.shape();
  if (!field_.per_box) {
    std::copy_n(value.bytes().data(), value.bytes().size(), reserve(row));
    return;
  }
  shape[0] = 1;
  const std::size_t box_bytes = bytes_of(field_.dtype, shape);
  const std::span<const int> kept = row.workspace.scene.box_list.rows();
  shape[0] = std::ssize(kept);
  std::byte* to = reserve(row);
  for (const int box : kept)
    to = std::copy_n(value.bytes().data() + box * box_bytes, box_bytes, to);
}

extern const FieldKind kArrayKind = {.name = "array",
                                     .phrase = "an array",
                                     .role = FieldRole::kIndependent,
                                     .make_processor = make_as<ArrayProcessor>,
                                     .axes_per_box = 1};

}  // namespace feedline
