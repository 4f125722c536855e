#pragma once

#include <array>
#include <optional>

#include "core/finish.h"
#include "core/row_reader.h"
#include "feedline/op.h"
#include "kernels/canvas.h"
#include "kernels/packed_reader.h"
#include "kernels/resampler.h"
#include "plan/geometry.h"

namespace feedline {

/// An image on its way through the ops. Views pile up unevaluated until someone needs pixels, or
/// until the next one cannot be composed with them. One thread reuses it for sample after sample.
class LazyImage {
 public:
  /// `reader` must live until write() has returned. For `downscale`, see DecodeOptions.
  void open(RowReader& reader, bool downscale = false);

  Size size() const { return geometry_.size(); }

  /// Throws DataError for an impossible view.
  void apply(const View& view);

  /// Evaluates what has piled up. The caller may change the pixels until its next call.
  Pixels pixels();

  /// The last pass, straight into the image's final place.
  void write(std::byte* destination, const Finish& finish, bool read_soon);

 private:
  void evaluate();
  void render(std::byte* destination, const Finish& finish, bool read_soon);

  RowReader* reader_ = nullptr;
  bool downscale_ = false;
  Geometry geometry_;
  Resampler resampler_;
  Canvas canvas_;

  // A pass reads one of these and writes the other.
  std::array<Scratch<std::uint8_t>, 2> stages_;
  int stage_ = 0;
  std::optional<MemoryReader> stage_reader_;
  bool stage_is_current_ = false;  // No view has come since stages_[stage_] was written.
};

}  // namespace feedline
