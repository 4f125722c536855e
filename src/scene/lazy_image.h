#pragma once

#include <array>
#include <optional>

#include "core/finish.h"
#include "core/meter.h"
#include "core/row_reader.h"
#include "feedline/scene.h"
#include "kernels/packed_reader.h"
#include "kernels/reader_adapters.h"
#include "scene/coordinates.h"
#include "scene/geometry.h"

namespace feedline {

/// An image on its way through the ops. Views pile up unevaluated until someone needs pixels, or
/// until the next one cannot be composed with them, and so do level tables. One thread reuses it
/// for sample after sample. Its methods mean what Scene's do, and trust their arguments.
class LazyImage {
 public:
  /// `reader` must live until write() has returned, and may read what pixels() last gave. For
  /// `downscale`, see DecodeOptions.
  void open(RowReader& reader, Orientation orientation = {}, bool downscale = false);

  Size size() const { return Orientation{.transpose = transposed_}.applied_to(geometry_.size()); }
  int channels() const { return reader_->channels(); }

  void apply(const View& view);
  void apply(const Warp& warp);
  void apply(const LevelTable& table);
  Pixels pixels();
  Scene::Redraw redraw(int channels) { return redraw(size(), channels); }
  /// Both images have kLineSlack to spare at their ends.
  Scene::Redraw redraw(Size size, int channels);

  /// A bilinear resize whose edges need not lie on whole pixels.
  void resize(Size size, Margins rows, Margins columns);
  bool reads(const RowReader& reader) const { return reader_ == &reader; }
  /// Whether it is just what `reader` gives.
  bool shows(const RowReader& reader) const;
  /// Makes `other` this image. Only open() may follow on this one.
  void hand_over(LazyImage& other);

  /// The last pass, straight into the image's final place.
  void write(std::byte* destination, const Finish& finish, bool read_soon);

  /// Only open() may follow.
  void release_if_large();

  /// If it is not null, it is set when reading throws, however late that is.
  bool* failure_flag = nullptr;

 private:
  Pixels take_spare_buffer(Size size, int channels);
  void adopt(Pixels buffer);
  bool try_pad_reader(const View& view);
  /// Runs the views so far. The transposition and the table stay pending.
  void evaluate_views();
  void render(std::byte* destination, const Finish& finish, bool read_soon);

  // The image is what the reader gives, after the geometry, the transposition and the table.
  RowReader* reader_ = nullptr;
  Geometry geometry_;
  bool transposed_ = false;
  std::optional<LevelTable> table_;
  bool downscale_ = false;
  // The ops that the deferred pass and table are timed under.
  TimeKey pass_time_key_;
  TimeKey table_time_key_;

  Renderer renderer_;
  // A pass reads one of these and writes the other.
  std::array<Scratch<std::uint8_t>, 2> buffers_;
  int current_ = 0;
  std::optional<MemoryReader> buffer_reader_;
  std::optional<PaddedReader> padded_reader_;
  bool buffer_is_current_ = false;  // No view has come since buffers_[current_] was written.
};

}  // namespace feedline
