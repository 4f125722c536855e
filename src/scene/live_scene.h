#pragma once

#include <optional>
#include <span>
#include <vector>

#include "feedline/ops/fill.h"
#include "feedline/scene.h"
#include "scene/lazy_image.h"
#include "scene/mask_map.h"
#include "scene/objects.h"

namespace feedline {

class Collage;

/// Where one sample's masks show in a scene.
struct MaskLayer {
  /// As MaskMap::write(), for the field at `position`.
  void write(std::size_t position, std::int64_t number, std::byte* to, DType to_type,
             MaskMap::Uncovered uncovered) const;

  Sample* sample = nullptr;
  bool* failure_flag = nullptr;  ///< As its image's.
  MaskMap map;
};

/// The Scene that ops are given. It checks what they ask for, and passes each move on to the image
/// and to whichever annotations the sample has. One thread reuses it for sample after sample.
class LiveScene final : public Scene {
 public:
  /// Drops the masks and boxes, and forgets all moves. The image is opened separately.
  void reset();
  /// From now on, the sample's masks, which have this size, move with the image.
  void open_masks(Size size, Sample& sample);

  /// As Group::tile(). The first of `scenes` is this one. It uses `collage` until the next reset().
  void tile(Size size, std::span<LiveScene* const> scenes, std::span<const Rect> places,
            const Fill& fill, Collage& collage);
  /// Takes the objects and masks of a scene of the same size.
  void merge(LiveScene& other);
  const MaskLayer& layer_of(const Sample* sample) const;

  Size size() const override { return image.size(); }
  int channels() const override { return image.channels(); }
  std::optional<Size> planned_size() const override { return planned; }
  void apply(const View& view) override;
  void apply(const Warp& warp) override;
  void apply(const LevelTable& table) override { image.apply(table); }
  Pixels pixels() override { return image.pixels(); }
  Redraw redraw(int channels) override;
  std::span<Box> boxes() override { return objects.boxes(); }
  std::span<const float> box_visibility() const override { return objects.visibility(); }
  std::span<Keypoint> keypoints() override { return objects.keypoints(); }
  void keep_boxes(std::span<const std::uint8_t> keep) override { objects.keep(keep); }

  void release_if_large();

  LazyImage image;
  Objects objects;
  /// The sample's own, and after a CombineOp its partners', which lie on top.
  std::vector<MaskLayer> masks = std::vector<MaskLayer>(1);
  Matrix transform = {};  ///< From the image as it was opened to the image as it is.
  std::optional<Size> planned;

 private:
  template <typename Move>
  void move_annotations(const Move& change, const Matrix& forward);

  Collage* collage_ = nullptr;  // The last one that the image has opened.
  bool has_masks_ = false;
};

}  // namespace feedline
