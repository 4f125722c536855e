// A sample's boxes and points on their way through the ops.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "feedline/ops/decode.h"
#include "feedline/sample.h"
#include "feedline/scene.h"

namespace feedline {

/// The end of the messages for keypoints that are mirrored without a table.
inline constexpr std::string_view kAskForFlipIdx =
    "nothing says which points are left and right. Begin the ops with Decode(flip_idx=[...]), "
    "which lists the point that takes each one's place, or with Decode(flip_idx=[]) if none has a "
    "side. For points that a Map adds, give that list to "
    R"(Field("keypoints", flip_idx=...) in its kinds)";

/// Where a box's rows lie. After a CombineOp, the sample may be a partner.
struct BoxOrigin {
  Sample* sample;
  int row;
};

/// One field of keypoints, or of the corners of oriented boxes.
struct PointList {
  std::size_t position = 0;  ///< Of the field, in its schema.
  std::size_t per_object = 0;
  bool is_tied = false;
  /// Corners may lie outside the image, since a box that was cut would be no rectangle.
  bool are_corners = false;
  /// The point that takes each one's place in a mirror. Empty if that is unknown.
  std::span<const int> flip_idx = {};
  std::vector<Keypoint> points = {};
  /// Whether a mirror found no table. A second one, as in a quarter turn, makes up for it.
  bool has_wrong_sides = false;
};

/// It trusts that a tied list of points has an object for each box.
class Objects {
 public:
  void clear();
  /// `given` is one of `sample`'s values, float32 of shape (boxes, 4). Corners are put in order,
  /// since a box that was dragged from its far corner has negative sides. Throws DataError.
  void open_boxes(const Value& given, BoxFormat format, Sample* sample = nullptr);
  void add_points(PointList list) { lists_.push_back(std::move(list)); }
  /// For coordinates that were given as fractions of the image.
  void scale_to(Size image);

  /// Moves everything into an image of `size`, and cuts it to that.
  void move(const Matrix& forward, Size size);
  /// Throws DataError unless there is a flag for each box.
  void keep(std::span<const std::uint8_t> flags);
  /// `other` has the same fields. Throws as points() does.
  void append(const Objects& other);
  /// Marks as hidden the keypoints on those pixels of an image whose flags are set.
  void hide_keypoints(std::span<const std::uint8_t> covered, Size image);

  std::span<Box> boxes() { return boxes_; }
  std::span<const float> visibility() const { return visibility_; }
  std::span<const BoxOrigin> origins() const { return origins_; }
  /// Those of the field at `position`. Throws DataError if they were mirrored without a table.
  std::span<const Keypoint> points(std::size_t position) const;
  /// Those of the first field that has any.
  std::span<Keypoint> keypoints();

  void release_if_large();

 private:
  void tighten_boxes(const PointList& corners);

  std::vector<Box> boxes_;
  std::vector<float> visibility_;
  std::vector<BoxOrigin> origins_;
  std::vector<PointList> lists_;
};

}  // namespace feedline
