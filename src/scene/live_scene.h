#pragma once

#include <optional>

#include "feedline/scene.h"
#include "scene/lazy_image.h"
#include "scene/mask_map.h"
#include "scene/objects.h"

namespace feedline {

/// The Scene that ops are given. It checks what they ask for, and passes each move on to the image
/// and to whichever annotations the sample has. One thread reuses it for sample after sample.
class LiveScene final : public Scene {
 public:
  /// Drops the masks and boxes, and forgets all moves. The image is opened separately.
  void reset();
  /// From now on, masks of this size move with the image.
  void open_masks(Size size);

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
  MaskMap mask_map;
  Matrix transform = {};  ///< From the image as it was opened to the image as it is.
  std::optional<Size> planned;

 private:
  template <typename Move>
  void move(const Move& change);

  bool has_masks_ = false;
};

}  // namespace feedline
