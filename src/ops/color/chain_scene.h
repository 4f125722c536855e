#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "feedline/scene.h"

namespace feedline {

/// What AugMix's chains run on: another scene's image, without its masks and boxes. Warps keep the
/// size, and blend the image's edge into the fill, as torchvision's do on tensors.
class ChainScene final : public Scene {
 public:
  explicit ChainScene(Scene& whole) : whole_(whole) {}

  Size size() const override { return whole_.size(); }
  int channels() const override { return whole_.channels(); }
  /// The view may only shift the image.
  void apply(const View& view) override;
  void apply(const Warp& warp) override;
  void apply(const LevelTable& table) override { whole_.apply(table); }
  Pixels pixels() override { return whole_.pixels(); }
  Redraw redraw(int channels) override { return whole_.redraw(channels); }
  std::span<Box> boxes() override { return {}; }
  void keep_boxes(std::span<const std::uint8_t> /*keep*/) override {}

 private:
  Scene& whole_;
  std::vector<std::uint8_t> framed_;
};

}  // namespace feedline
