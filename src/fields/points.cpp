// Keypoints, and the corners of oriented boxes. Both go through the ops in the scene's Objects.
//
// A source may give the points of an object as rows, or as one flat list. The batch has rows.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "fields/mixing.h"
#include "fields/processor.h"

namespace feedline {
namespace {

/// How many numbers each keypoint of an array takes. A flat list has three, as in COCO.
std::int64_t numbers_per_keypoint(const Shape& shape) {
  return shape.size() > 1 && shape.back() == 2 ? 2 : 3;
}

/// An array's shape once each point is a row of `delivered` numbers, where it took `given`.
Shape with_point_rows(Shape shape, std::int64_t given, std::int64_t delivered) {
  if (shape.size() > 1 && shape.back() == given) {
    shape.pop_back();
  } else if (shape.back() != kVarying) {
    shape.back() /= given;
  }
  shape.push_back(delivered);
  return shape;
}

std::span<const float> floats_of(const Value& value) {
  return {reinterpret_cast<const float*>(value.bytes().data()),
          value.bytes().size() / sizeof(float)};
}

class PointsProcessor : public FieldProcessor {
 public:
  void write(const Value& /*value*/, RowContext& row) const override {
    const std::span<const Keypoint> points = row.workspace.scene.objects.points(position_);
    Shape& shape = row.workspace.shape = outputs_.front().field.shape;
    const std::int64_t rows = std::ssize(points) / (shape.size() == 3 ? shape[1] : 1);
    if (shape[0] != kVarying && shape[0] != rows) {
      refuse_value(
          "holds one object, and an op added others. Give it the shape (objects, points, 3)");
    }
    shape[0] = rows;
    auto* to = reinterpret_cast<float*>(reserve(row));
    for (const Keypoint& point : points) {
      *to++ = point.x;
      *to++ = point.y;
      if (shape.back() == 3) *to++ = point.visibility;
    }
  }

  std::string explain(const std::string& /*last_pass*/) const override {
    return describe(", moved with the image");
  }

 protected:
  using FieldProcessor::FieldProcessor;

  /// Adds the output, and returns its field. Null if the source's numbers make no such points.
  Field* add_points_output(std::int64_t given, std::int64_t delivered) {
    if (stage_.mixing != nullptr) stage_.mixing->refuse(traits_of(field_.kind).phrase, field_);
    const Shape& stored = field_.shape;
    if (field_.dtype != DType::kFloat32 || stored.empty() || stored[0] < kVarying) return nullptr;
    const auto is_empty = [](std::int64_t extent) { return extent < 1; };
    if (std::any_of(stored.begin() + 1, stored.end(), is_empty)) return nullptr;
    if (stored.back() != kVarying && stored.back() % given != 0) return nullptr;
    Field output = field_;
    output.shape = with_point_rows(stored, given, delivered);
    if (output.shape.size() > 3) return nullptr;
    if (output.shape.size() == 3) output.shape[0] = kVarying;  // Ops may add objects.
    return &add_output(std::move(output), column_of<Column>()).field;
  }
};

class KeypointsProcessor final : public PointsProcessor {
 public:
  KeypointsProcessor(const StageSpec& stage, std::size_t position)
      : PointsProcessor(stage, position), width_(numbers_per_keypoint(field_.shape)) {
    Field* output = add_points_output(width_, 3);
    if (output == nullptr) {
      refuse_field(
          concat("holds keypoints, so it must be float32 of shape (objects, points, 3 or "
                 "2), (points, 3 or 2), or a flat list of x, y and visibility for each "
                 "object. Only the first extent may vary. It is ",
                 Choice(field_.dtype).name(), " ", to_text(field_.shape)));
    }
    // Rows that are tied to the boxes are objects, of one point each.
    points_ = output->shape.size() == 2 && field_.per_box ? 1 : output->shape.end()[-2];
    choose_table();
    output->flip_idx = flip_idx_;
    const OpNode* mirror = find_node(stage.ops, [](const OpNode& node) {
      return node.scene != nullptr && node.scene->may_mirror();
    });
    if (mirror == nullptr || !flip_idx_.empty()) return;
    refuse_field(concat("would be mirrored by ", mirror->op->describe(), ", and ", kAskForFlipIdx));
  }

  void prepare(Value& value, RowContext& row) const override {
    const std::span<const float> numbers = floats_of(value);
    const std::int64_t per_object = points_per_object();
    if (std::ssize(numbers) % (per_object * width_) != 0) {
      refuse_value(concat(
          "has ", numbers.size(), " numbers, and needs ", width_, " for each of ",
          per_object > 1 ? concat("the ", per_object, " points in its flip_idx") : "its points"));
    }
    PointList list = {position_, static_cast<std::size_t>(per_object), field_.per_box, false,
                      flip_idx_};
    list.points.reserve(numbers.size() / width_);
    for (std::size_t at = 0; at < numbers.size(); at += width_) {
      list.points.push_back(read_point(numbers.subspan(at, width_)));
      row.annotations.has_any |= list.points.back().visibility > 0;
    }
    row.workspace.objects.add_points(std::move(list));
  }

 private:
  std::int64_t points_per_object() const {
    return points_ != kVarying ? points_ : std::max<std::int64_t>(1, std::ssize(flip_idx_));
  }

  void choose_table() {
    const std::optional<std::vector<int>>& stated = stage_.decoding.options.flip_idx;
    flip_idx_ = stated.value_or(field_.flip_idx);
    if (!stated && flip_idx_.empty() && points_ != 1) return;
    std::vector<int> unchanged(points_per_object());
    std::iota(unchanged.begin(), unchanged.end(), 0);
    if (flip_idx_.empty()) flip_idx_ = unchanged;
    const auto has_twin = [&](int point) { return flip_idx_[flip_idx_[point]] == point; };
    if (std::ranges::is_permutation(flip_idx_, unchanged) &&
        std::ranges::all_of(unchanged, has_twin)) {
      return;
    }
    refuse_field(concat("has ", unchanged.size(), " points, and its flip_idx is ",
                        to_text(Shape(flip_idx_.begin(), flip_idx_.end())),
                        ". That must list each of them once, from 0, and swap them in pairs"));
  }

  /// Tools mark a missing point with a visibility of 0 or -1, with NaN, or with (-1, -1).
  Keypoint read_point(std::span<const float> numbers) const {
    const bool is_marked = numbers[0] == -1 && numbers[1] == -1;
    const Keypoint point = {numbers[0], numbers[1],
                            width_ == 3 ? numbers[2]
                            : is_marked ? 0.0F
                                        : 2.0F};
    if (point.visibility == 0 || point.visibility == -1 || std::isnan(point.x) ||
        std::isnan(point.y)) {
      return {};
    }
    if (!std::isfinite(double{point.x} + point.y)) refuse_value("has a point that is not finite");
    if (point.visibility > 0 && point.visibility <= 2) return point;
    refuse_value(concat("has a point whose third number is ", point.visibility,
                        ", and a visibility lies from 0 to 2. Give points without one the shape "
                        "(objects, points, 2), and keep any depth in a field of its own"));
  }

  const std::int64_t width_;
  std::int64_t points_ = 0;  // Of each object. It may be kVarying.
  std::vector<int> flip_idx_;
};

class OrientedBoxesProcessor final : public PointsProcessor {
 public:
  OrientedBoxesProcessor(const StageSpec& stage, std::size_t position)
      : PointsProcessor(stage, position) {
    const Field* output = add_points_output(2, 2);
    if (output == nullptr || !matches(output->shape, {kVarying, 4, 2})) {
      refuse_field(
          concat("holds oriented boxes, so it must be float32 of shape (boxes, 4, 2) or "
                 "(boxes, 8): the x and y of each corner. It is ",
                 Choice(field_.dtype).name(), " ", to_text(field_.shape)));
    }
  }

  void prepare(Value& value, RowContext& row) const override {
    // The corners go round in the same sense after a mirror.
    static constexpr std::array<int, 4> kFlipIdx = {1, 0, 3, 2};
    const std::span<const float> numbers = floats_of(value);
    PointList list = {position_, kFlipIdx.size(), field_.per_box, true, kFlipIdx};
    list.points.reserve(numbers.size() / 2);
    for (std::size_t at = 0; at < numbers.size(); at += 2) {
      if (!std::isfinite(double{numbers[at]} + numbers[at + 1])) {
        refuse_value("has a corner that is not finite");
      }
      list.points.push_back({numbers[at], numbers[at + 1], 1});
    }
    row.annotations.has_any |= !numbers.empty();
    row.workspace.objects.add_points(std::move(list));
  }
};

/// Looks for signs that the points have another unit than the one that is assumed.
template <Kind kKind>
class PointsSurveyor final : public Surveyor {
 public:
  explicit PointsSurveyor(const DecodeOptions& stated) : stated_(stated) {}

  void observe(const Value& value, Observation& /*sample*/) override {
    const std::size_t width = kKind == Kind::kKeypoints ? numbers_per_keypoint(value.shape()) : 2;
    const std::span<const float> numbers = floats_of(value);
    for (std::size_t at = 0; at + width <= numbers.size(); at += width) {
      const float most = std::max(numbers[at], numbers[at + 1]);
      if (!(most > 0) || (width == 3 && !(numbers[at + 2] > 0))) continue;
      ++(most > 2 ? in_pixels_ : small_);
      has_fractions_ |= most != std::floor(most);
    }
  }

  void weigh(const Observation& sample) override {
    // A source that states each image's size knows its unit too. In a tiny image, none shows.
    const Size image = sample.images.front().size;
    is_beyond_doubt_ |= sample.stated_size || std::min(image.height, image.width) <= 4;
  }

  void conclude(Conventions& /*found*/) const override {
    if (is_beyond_doubt_) return;
    const std::string_view phrase = traits_of(kKind).phrase;
    if (!stated_.normalized_boxes && has_fractions_ && in_pixels_ == 0) {
      throw ConfigError(concat(
          "the source's ", phrase,
          " all lie within two pixels, so they seem to be fractions of the image. Begin the ops "
          "with Decode(normalized_boxes=True), which holds for any boxes too, or with False if "
          "not."));
    }
    if (stated_.normalized_boxes.value_or(false) && in_pixels_ > small_) {
      throw ConfigError(concat("Decode(normalized_boxes=True) holds for ", phrase,
                               " too, and the source's seem to be in pixels. Give them the unit "
                               "of the boxes."));
    }
  }

 private:
  const DecodeOptions& stated_;
  std::int64_t in_pixels_ = 0;
  std::int64_t small_ = 0;
  bool has_fractions_ = false;
  bool is_beyond_doubt_ = false;
};

}  // namespace

extern const FieldKind kKeypointsKind = {.name = "keypoints",
                                         .phrase = "keypoints",
                                         .role = FieldRole::kFollows,
                                         .make_processor = make_as<KeypointsProcessor>,
                                         .make_surveyor = make_as<PointsSurveyor<Kind::kKeypoints>>,
                                         .axes_per_box = 2};

extern const FieldKind kOrientedBoxesKind = {
    .name = "oriented_boxes",
    .phrase = "oriented boxes",
    .role = FieldRole::kFollows,
    .make_processor = make_as<OrientedBoxesProcessor>,
    .make_surveyor = make_as<PointsSurveyor<Kind::kOrientedBoxes>>,
    .axes_per_box = 2};

}  // namespace feedline
