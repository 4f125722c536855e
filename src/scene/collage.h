#pragma once

#include <span>
#include <vector>

#include "kernels/packed_reader.h"
#include "scene/lazy_image.h"

namespace feedline {

/// An image of tiles, which is never made whole. When a region is asked for, each tile is decoded
/// and resized just where that shows it. One thread reuses it for sample after sample.
class Collage final : public RowReader {
 public:
  /// Each image is resized to its place. The first is taken over, so its owner can open the collage
  /// instead. The others must outlive the reading.
  void open(Size size, Color fill, std::span<LazyImage* const> images,
            std::span<const Rect> places);

  /// Warps `image`, which reads this. A zoom only moves the tiles. Any other warp waits until it is
  /// known which part of its result is wanted.
  void warp(LazyImage& image, const Warp& warp);

  Size size() const override { return size_; }
  int channels() const override { return channels_; }
  void start(Rect region) override;
  void read_row(Planes<std::uint8_t> row) override;

  void release_if_large();

 private:
  /// A stretch of one axis, which has the pixels whose centres lie in it.
  struct Stretch {
    double begin;
    double end;
  };
  struct Area {
    Stretch rows;
    Stretch columns;

    static Area of(Rect pixels);
    Area within(Size frame) const;
  };
  struct Tile {
    LazyImage* image;  ///< Null for an area of one colour.
    Color color;
    Area place;
    Area shown;  ///< The part of it that no edge has cut off.
    // What start() made of it, in the region's coordinates. The pixels are planar.
    Rect piece = {};
    const std::uint8_t* pixels = nullptr;
  };

  class WarpedReader final : public PackedReader {
   public:
    void open(LazyImage& image, const Warp& warp);
    Size size() const override { return warp_.size; }
    int channels() const override { return channels_; }

    LazyImage input;

   private:
    void start_packed(Rect region) override;
    const std::uint8_t* next_packed_row() override;

    Warp warp_ = {};
    int channels_ = 0;
    Pixels rest_ = {};
  };

  bool try_zoom(const Warp& warp);
  static void render(const Tile& tile, Rect part, std::uint8_t* to);

  Size size_;
  int channels_ = 0;
  std::vector<Tile> tiles_;  // Later ones lie on top. The first is the background.
  LazyImage first_;
  WarpedReader warped_;
  Scratch<std::uint8_t> pieces_;
  int row_ = 0;
};

}  // namespace feedline
