// The interfaces that ops implement, ours and users' alike. A list of ops has this shape:
//
//     perhaps Decode -> geometric and pixel ops, in any order -> at most one ConvertOp -> value ops
//
// Ops are immutable: workers call them at once. Each call gets a generator of its own, keyed by
// seed, epoch, position and the op's place in the list, which must be its only source of chance.
// An exception from an op becomes a DataError at that sample's batch.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "feedline/random.h"
#include "feedline/shared.h"
#include "feedline/tensor.h"
#include "feedline/view.h"

namespace feedline {

/// Derive from one of the four kinds below, not from this.
class Op {
 public:
  virtual ~Op() = default;

  /// The op and its arguments, for explain() and messages.
  virtual std::string describe() const { return "custom op"; }
};

using AnyOp = Shared<Op>;

struct DecodeOptions {
  /// Decode a JPEG at 1/2, 1/4 or 1/8 of its size where the first resize would shrink it at least
  /// that much anyway. Far faster for large photographs, but the pixels differ a little.
  bool downscale = false;
};

/// Decoding is implied. This, at the head of the list, changes how it is done. It does not count as
/// a place in the list, so adding it changes no random draw.
class Decode final : public Op {
 public:
  explicit Decode(const DecodeOptions& options = {}) : options_(options) {}

  const DecodeOptions& options() const { return options_; }
  std::string describe() const override {
    return options_.downscale ? "Decode(downscale=True)" : "Decode()";
  }

 private:
  DecodeOptions options_;
};

/// Moves pixels without seeing them. Neighbouring views are composed and run as one pass, and the
/// decoder is asked only for what that pass reads.
class GeometricOp : public Op {
 public:
  virtual View view(Size input, Rng& rng) const = 0;

  /// The size of every result, where it is known ahead; `input` is absent if that varies.
  /// Knowing it lets the loader allocate its ring at construction.
  virtual std::optional<Size> output_size(std::optional<Size> /*input*/) const { return {}; }

  /// Whether a view's size may differ from its window's. Only explain() asks.
  virtual bool resizes() const { return true; }
};

/// Packed uint8 pixels of shape (height, width, channels), lent for the length of a call.
struct Pixels {
  std::uint8_t* data;
  Size size;
  int channels;
};

/// Changes uint8 pixels in place.
class PixelOp : public Op {
 public:
  virtual void apply(Pixels pixels, Rng& rng) const = 0;
};

/// Level x of channel c becomes (x - offset[c]) * scale[c], worked out in float32 and rounded to
/// `dtype`. That form cannot be contracted to a fused multiply-add, so every CPU and GPU agrees.
struct Conversion {
  std::vector<float> offset;  ///< One per channel, or one for all.
  std::vector<float> scale;
  DType dtype = DType::kFloat32;
};

/// Turns levels into floats. It is folded into the last write, or runs on the GPU after the copy.
class ConvertOp : public Op {
 public:
  virtual Conversion conversion() const = 0;
};

/// Changes converted values in place. It runs on the CPU, so floats cross the bus.
class ValueOp : public Op {
 public:
  /// `image` has shape (channels, height, width) and the strides of the loader's layout. It is
  /// lent for the length of the call.
  virtual void apply(const Tensor& image, Rng& rng) const = 0;
};

}  // namespace feedline
