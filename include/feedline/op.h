// The interfaces that ops implement, ours and users' alike. A list of ops has this shape:
//
//     perhaps Decode -> scene ops -> at most one ConvertOp -> value ops -> at most one MixOp
//
// An EraseOp or a SampleOp may stand anywhere before the MixOp, and a ChoiceOp wherever its parts
// may. PadToLargest comes last, or just before a last ConvertOp. For video, Clip chooses the frames
// that these run on. Sounds have ops of their own, which may stand among them. A CombineOp is a
// scene op that takes several samples.
//
// Ops are immutable: workers call them at once. Each call gets a generator of its own, keyed by
// seed, epoch, position and the op's place in the list, which must be its only source of chance.
// An exception from an op becomes a DataError at that sample's batch.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "feedline/random.h"
#include "feedline/sample.h"
#include "feedline/scene.h"
#include "feedline/shared.h"
#include "feedline/tensor.h"

namespace feedline {

/// Derive from one of the kinds below, not from this.
class Op {
 public:
  virtual ~Op() = default;

  /// The op and its arguments, for explain() and messages.
  virtual std::string describe() const { return "custom op"; }
};

/// Changes uint8 pixels, masks and boxes. The kinds that derive from it are simpler to write.
class SceneOp : public Op {
 public:
  virtual void run(Scene& scene, Rng& rng) const = 0;

  /// The size of every result, where it is known ahead; `input` is absent if that varies.
  /// Knowing it lets the loader allocate its ring at construction.
  virtual std::optional<Size> output_size(std::optional<Size> /*input*/) const { return {}; }
  /// Whether the result's size is drawn at random. A later op must then fix it for a batch.
  virtual bool draws_size() const { return false; }
  virtual int output_channels(int input) const { return input; }
  /// If so, a source without boxes is a ConfigError.
  virtual bool needs_boxes() const { return false; }
  /// If so, keypoints without a table of left and right are a ConfigError.
  virtual bool may_mirror() const { return false; }

  /// What the op asks of the scene. Only explain() wants to know.
  enum class Work : std::uint8_t { kCrop, kResize, kLevels, kPixels, kBoxes };
  virtual Work work() const { return Work::kPixels; }
};

/// Moves pixels without seeing them. Neighbouring views are composed and run as one pass, and the
/// decoder is asked only for what that pass reads.
class GeometricOp : public SceneOp {
 public:
  virtual View view(Size input, Rng& rng) const = 0;

  void run(Scene& scene, Rng& rng) const final { scene.apply(view(scene.size(), rng)); }
  Work work() const override { return Work::kResize; }
};

/// Changes uint8 pixels in place. They are lent for the length of the call.
class PixelOp : public SceneOp {
 public:
  virtual void apply(Pixels pixels, Rng& rng) const = 0;

  void run(Scene& scene, Rng& rng) const final { apply(scene.pixels(), rng); }
  std::optional<Size> output_size(std::optional<Size> input) const final { return input; }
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

/// A part of an image to overwrite: with levels before the conversion, and with values after it.
struct Patch {
  Rect area;  ///< Inside the image.
  std::array<float, 3> value = {};
  /// If set, `value` is unused, and each element is standard normal noise drawn with this key.
  std::optional<std::uint64_t> noise_key = {};
};

/// Overwrites a patch. After the conversion it runs on the device that converts.
class EraseOp : public Op {
 public:
  virtual std::optional<Patch> patch(Size image, Rng& rng) const = 0;
};

/// How each row of a batch is mixed with the row before it, and the first with the last.
struct Mix {
  float own_share = 1;  ///< Of the labels. Without `box`, of the images too.
  /// If set, this part of each image is replaced by its partner's, and the rest stays.
  std::optional<Rect> box = {};
};

/// Mixes the rows of a batch, with one draw for all of them. It runs on the device that converts.
/// The label field becomes float32, with a share for each class.
class MixOp : public Op {
 public:
  virtual Mix mix(Size image, Rng& rng) const = 0;

  virtual int classes() const = 0;
  virtual std::string label_field() const { return "label"; }
  /// Whether a Mix may lack a box, for which the images must be floats.
  virtual bool blends() const { return true; }
};

/// Replaces a whole sample. Images come and go decoded, with shape (height, width, channels), and
/// masks decoded too. It ends all fusion, and after a conversion it makes floats cross the bus.
class SampleOp : public Op {
 public:
  /// The fields that apply() gives. `example` is one of its inputs, or null if none can be had.
  /// After a DataError it is asked again, with another example.
  virtual Schema output_schema(const Schema& input, Sample* /*example*/) const {
    return {input.begin(), input.begin() + std::ssize(input) / (1 + partners())};
  }
  /// Sets every field of `output`. It may take values from `input`, which is not used again.
  virtual void apply(Sample& input, Sample& output, Rng& rng) const = 0;

  /// How many other samples it is given, which are drawn from the whole data set and have been
  /// through the ops before it. Their fields follow the sample's own in each input, with names such
  /// as "partner0/image", and by default the output has only the sample's own.
  virtual int partners() const { return 0; }

  /// Only explain() wants to know.
  virtual bool takes_gil() const { return false; }
};

namespace detail {

template <typename Function>
struct GeometricLambda final : GeometricOp {
  explicit GeometricLambda(Function given) : function(std::move(given)) {}
  View view(Size input, Rng& rng) const override { return function(input, rng); }
  Function function;
};

template <typename Function>
struct PixelLambda final : PixelOp {
  explicit PixelLambda(Function given) : function(std::move(given)) {}
  void apply(Pixels pixels, Rng& rng) const override { function(pixels, rng); }
  Function function;
};

template <typename Function>
struct SceneLambda final : SceneOp {
  explicit SceneLambda(Function given) : function(std::move(given)) {}
  void run(Scene& scene, Rng& rng) const override { function(scene, rng); }
  Function function;
};

template <typename Function>
struct ValueLambda final : ValueOp {
  explicit ValueLambda(Function given) : function(std::move(given)) {}
  void apply(const Tensor& image, Rng& rng) const override { function(image, rng); }
  Function function;
};

}  // namespace detail

/// Any op, or a lambda with the signature of GeometricOp::view, PixelOp::apply, SceneOp::run or
/// ValueOp::apply.
class AnyOp : public Shared<Op> {
 public:
  template <std::derived_from<Op> T>
  AnyOp(T op) : Shared(std::move(op)) {}
  template <std::derived_from<Op> T>
  AnyOp(std::shared_ptr<T> op) : Shared(std::move(op)) {}

  template <std::invocable<Size, Rng&> Function>
  AnyOp(Function view) : Shared(detail::GeometricLambda(std::move(view))) {}
  template <std::invocable<Pixels, Rng&> Function>
  AnyOp(Function apply) : Shared(detail::PixelLambda(std::move(apply))) {}
  template <std::invocable<Scene&, Rng&> Function>
  AnyOp(Function run) : Shared(detail::SceneLambda(std::move(run))) {}
  template <std::invocable<const Tensor&, Rng&> Function>
  AnyOp(Function apply) : Shared(detail::ValueLambda(std::move(apply))) {}
};

/// Runs one of several lists of ops, which fuse with their neighbours as if they stood in its
/// place. The lists hold scene ops, or value ops, or one MixOp at most; erasers and choices too.
class ChoiceOp : public Op {
 public:
  virtual const std::vector<std::vector<AnyOp>>& alternatives() const = 0;
  virtual std::size_t choose(Rng& rng) const = 0;
};

}  // namespace feedline
