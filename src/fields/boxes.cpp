// Boxes go through the ops in the scene's Objects, which also say which of them are left.
#include <algorithm>
#include <cmath>

#include "fields/mixing.h"
#include "fields/processor.h"

namespace feedline {
namespace {

class BoxesProcessor final : public FieldProcessor {
 public:
  BoxesProcessor(const StageSpec& stage, std::size_t position) : FieldProcessor(stage, position) {
    if (stage.count(Kind::kBoxes) > 1) {
      refuse_field("is one of several with boxes. Join them, and tell them apart by a label");
    }
    if (field_.dtype != DType::kFloat32 || field_.shape.size() != 2 || field_.shape[1] != 4) {
      refuse_field("holds boxes, so it must be float32 of shape (boxes, 4)");
    }
    if (stage.mixing != nullptr) stage.mixing->refuse("boxes", field_);
    Field output = field_;
    output.shape[0] = kVarying;
    add_output(output, column_of<Column>());
  }

  void prepare(Value& value, RowContext& row) const override {
    for (std::size_t position = 0; position < stage_.schema.size(); ++position) {
      const Field& tied = stage_.schema[position];
      if (!tied.per_box || row.sample[position].shape()[0] == value.shape()[0]) continue;
      throw DataError(concat("it has ", value.shape()[0], " boxes, and ",
                             row.sample[position].shape()[0], " rows of \"", tied.name, "\""));
    }
    const DecodeOptions& options = stage_.decoding.options;
    Objects& list = row.workspace.objects;
    list.open_boxes(value, options.box_format.value_or(BoxFormat::kXyxy), &row.sample);
    row.annotations.has_any |= !list.boxes().empty();
    if (!options.normalized_boxes.value_or(false)) row.annotations.boxes = list.boxes();
  }

  void write(const Value& /*value*/, RowContext& row) const override {
    const std::span<const Box> boxes = row.workspace.scene.boxes();
    row.workspace.shape = {std::ssize(boxes), 4};
    std::copy_n(std::as_bytes(boxes).data(), boxes.size_bytes(), reserve(row));
  }

  std::string explain(const std::string& /*last_pass*/) const override {
    return describe(", moved with the image");
  }
};

/// Looks for signs that the boxes have another format or unit than the one that is assumed.
class BoxesSurveyor final : public Surveyor {
 public:
  explicit BoxesSurveyor(const DecodeOptions& stated) : stated_(stated) {}

  void observe(const Value& value, Observation& sample) override {
    list_.open_boxes(value, stated_.box_format.value_or(BoxFormat::kXyxy));
    given_ = {reinterpret_cast<const Box*>(value.bytes().data()), list_.boxes().size()};
    if (!stated_.normalized_boxes.value_or(false)) sample.annotations.boxes = list_.boxes();
  }

  void weigh(const Observation& sample) override {
    // A source that states each image's size knows its boxes' format too.
    if (sample.stated_size) return;
    const Size image = sample.images.front().size;
    has_pixels_ |= std::min(image.height, image.width) <= 4;  // Its boxes are small in any unit.
    for (const Box& box : given_) {
      const float most = std::max({box.left, box.top, box.right, box.bottom});
      if (most <= 0) continue;  // It only pads an array.
      ++seen_;
      if (box.right < box.left || box.bottom < box.top) ++inside_out_;
      has_pixels_ |= most > 1.5F;
      has_fractions_ |= box.left != std::floor(box.left) || box.right != std::floor(box.right);
    }
  }

  void conclude(Conventions& /*found*/) const override {
    if (!stated_.normalized_boxes && has_fractions_ && !has_pixels_) {
      throw ConfigError(
          "the source's boxes all lie within one pixel, so they seem to be fractions of the image. "
          "Begin the ops with Decode(normalized_boxes=True, box_format=...), or with False if "
          "not.");
    }
    if (!stated_.box_format && 4 * inside_out_ > seen_) {
      throw ConfigError(
          concat(inside_out_, " of ", seen_,
                 " boxes of the source end before they begin, so they seem not "
                 "to be left, top, right and bottom. Begin the ops with Decode(box_format=...): "
                 R"("xywh", "cxcywh", or "xyxy" to have their corners put in order.)"));
    }
  }

 private:
  const DecodeOptions& stated_;
  Objects list_;
  std::span<const Box> given_;  // The current sample's, as the source has them.
  std::int64_t seen_ = 0;
  std::int64_t inside_out_ = 0;
  bool has_pixels_ = false;
  bool has_fractions_ = false;
};

}  // namespace

extern const FieldKind kBoxesKind = {.name = "boxes",
                                     .phrase = "boxes",
                                     .role = FieldRole::kFollows,
                                     .make_processor = make_as<BoxesProcessor>,
                                     .make_surveyor = make_as<BoxesSurveyor>,
                                     .axes_per_box = 1};

}  // namespace feedline
