// Keypoints, and the corners of oriented boxes. Both go through the ops in the scene's Objects.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "fields/mixing.h"
#include "fields/processor.h"

namespace feedline {
namespace {

class PointsProcessor : public FieldProcessor {
 public:
  void prepare(Value& value, RowContext& row) const override {
    const auto per_object = static_cast<std::size_t>(field_.shape.end()[-2]);
    PointList list = {position_, per_object, field_.per_box, are_corners_, flip_idx_};
    const std::span numbers(reinterpret_cast<const float*>(value.bytes().data()),
                            value.bytes().size() / sizeof(float));
    for (std::size_t at = 0; at < numbers.size(); at += field_.shape.back()) {
      Keypoint point = {numbers[at], numbers[at + 1], are_corners_ ? 1 : numbers[at + 2]};
      if (point.visibility <= 0) point = {};
      if (!std::isfinite(double{point.x} + point.y + point.visibility)) {
        refuse_value("has a number that is not finite");
      }
      row.annotations.has_any |= point.visibility > 0;
      list.points.push_back(point);
    }
    row.workspace.objects.add_points(std::move(list));
  }

  void write(const Value& value, RowContext& row) const override {
    const std::span<const Keypoint> points = row.workspace.scene.objects.points(position_);
    Shape& shape = row.workspace.shape = value.shape();
    if (field_.per_box) shape[0] = std::ssize(points) / shape[1];
    auto* to = reinterpret_cast<float*>(reserve(row));
    for (const Keypoint& point : points) {
      *to++ = point.x;
      *to++ = point.y;
      if (!are_corners_) *to++ = point.visibility;
    }
  }

  std::string explain(const std::string& /*last_pass*/) const override {
    return describe(", moved with the image");
  }

 protected:
  PointsProcessor(const StageSpec& stage, std::size_t position, std::string_view plural)
      : FieldProcessor(stage, position), are_corners_(field_.kind == Kind::kOrientedBoxes) {
    if (stage.mixing != nullptr) stage.mixing->refuse(plural, field_);
    add_output(field_, column_of<Column>());
  }

  const bool are_corners_;
  std::vector<int> flip_idx_;
};

class KeypointsProcessor final : public PointsProcessor {
 public:
  KeypointsProcessor(const StageSpec& stage, std::size_t position)
      : PointsProcessor(stage, position, "keypoints") {
    const Shape& shape = field_.shape;
    if (field_.dtype != DType::kFloat32 || (shape.size() != 2 && shape.size() != 3) ||
        shape[0] < kVarying || shape.end()[-2] < 1 || shape.back() != 3) {
      refuse_field(
          "holds keypoints, so it must be float32 of shape (objects, points, 3) or (points, 3), "
          "with the same points in every sample");
    }
    choose_table();
    outputs_.front().field.flip_idx = flip_idx_;
    const OpNode* mirror = find_node(stage.ops, [](const OpNode& node) {
      return node.scene != nullptr && node.scene->may_mirror();
    });
    if (mirror == nullptr || !flip_idx_.empty()) return;
    refuse_field(concat("would be mirrored by ", mirror->op->describe(),
                        ", and nothing says which points are left and right. Begin the ops with "
                        "Decode(flip_idx=[...]), which lists the point that takes each one's "
                        "place, or with Decode(flip_idx=[]) if none has a side"));
  }

 private:
  void choose_table() {
    const std::optional<std::vector<int>>& stated = stage_.decoding.options.flip_idx;
    std::vector<int> unchanged(field_.shape.end()[-2]);
    std::iota(unchanged.begin(), unchanged.end(), 0);
    flip_idx_ = stated && stated->empty() ? unchanged : stated.value_or(field_.flip_idx);
    const auto has_twin = [&](int point) { return flip_idx_[flip_idx_[point]] == point; };
    if (flip_idx_.empty() || (std::ranges::is_permutation(flip_idx_, unchanged) &&
                              std::ranges::all_of(unchanged, has_twin))) {
      return;
    }
    refuse_field(concat("has ", unchanged.size(), " points, and its flip_idx is ",
                        to_text(Shape(flip_idx_.begin(), flip_idx_.end())),
                        ". That must list each of them once, from 0, and swap them in pairs"));
  }
};

class OrientedBoxesProcessor final : public PointsProcessor {
 public:
  OrientedBoxesProcessor(const StageSpec& stage, std::size_t position)
      : PointsProcessor(stage, position, "oriented boxes") {
    if (field_.dtype != DType::kFloat32 || !matches(field_.shape, {kVarying, 4, 2}) ||
        field_.shape[0] < kVarying) {
      refuse_field("holds oriented boxes, so it must be float32 of shape (boxes, 4, 2)");
    }
    flip_idx_ = {1, 0, 3, 2};  // The corners go round in the same sense after a mirror.
  }
};

}  // namespace

extern const FieldKind kKeypointsKind = {.name = "keypoints",
                                         .phrase = "keypoints",
                                         .role = FieldRole::kFollows,
                                         .make_processor = make_as<KeypointsProcessor>,
                                         .axes_per_box = 3};

extern const FieldKind kOrientedBoxesKind = {.name = "oriented_boxes",
                                             .phrase = "oriented boxes",
                                             .role = FieldRole::kFollows,
                                             .make_processor = make_as<OrientedBoxesProcessor>,
                                             .axes_per_box = 3};

}  // namespace feedline
