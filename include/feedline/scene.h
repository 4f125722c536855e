#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "feedline/view.h"

namespace feedline {

/// Packed uint8 pixels of shape (height, width, channels), lent by their owner.
struct Pixels {
  std::uint8_t* data;
  Size size;
  int channels;

  std::size_t row_bytes() const { return static_cast<std::size_t>(size.width) * channels; }
  std::size_t bytes() const { return row_bytes() * size.height; }
};

/// What each level of each channel becomes. A grey image uses the first channel's.
using LevelTable = std::array<std::array<std::uint8_t, 256>, 3>;

/// In pixels, with the image's top left corner at (0, 0) and its far one at (width, height).
struct Box {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;
};

/// In the same pixels as a Box. One that is not there, or has left the image, is all zeros.
struct Keypoint {
  float x = 0;
  float y = 0;
  float visibility = 0;  ///< As in COCO: 0 for none, 1 for a hidden point, 2 for one that is seen.
};

/// One sample's image, masks and boxes on their way through the ops. It does as little as it can,
/// as late as it can: neighbouring views become one pass, and so do neighbouring level tables.
/// What it lends is valid until the next non-const call. Throws DataError. Not for deriving from.
class Scene {
 public:
  Scene() = default;
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;
  virtual ~Scene() = default;

  virtual Size size() const = 0;
  virtual int channels() const = 0;
  /// The size that the sampler chose for this batch's images. It is absent if the sampler chose
  /// none, and in a Transform.
  virtual std::optional<Size> planned_size() const { return {}; }

  /// These two move the image and its annotations together. Masks take the nearest pixel.
  /// Boxes are cut to the image, and one that leaves it is kept, without area.
  virtual void apply(const View& view) = 0;
  virtual void apply(const Warp& warp) = 0;

  virtual void apply(const LevelTable& table) = 0;

  /// The image, to be read or changed in place.
  virtual Pixels pixels() = 0;

  struct Redraw {
    Pixels from;
    Pixels to;
  };
  /// For a change that cannot be made in place. The caller fills `to`, which has 1 or 3 channels
  /// and is the image from then on.
  virtual Redraw redraw(int channels) = 0;

  /// Empty if the source has none.
  virtual std::span<Box> boxes() = 0;
  /// For each box, the share of its area that the moves have not cut off.
  virtual std::span<const float> box_visibility() const { return {}; }
  /// Those of the first such field, object after object. Empty if the source has none.
  virtual std::span<Keypoint> keypoints() { return {}; }
  /// Drops each box whose flag is zero, and its row in every field that is tied to the boxes.
  virtual void keep_boxes(std::span<const std::uint8_t> keep) = 0;
};

}  // namespace feedline
