#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/levels.h"
#include "feedline/op.h"
#include "feedline/ops/decode.h"
#include "plan/lazy_image.h"

namespace feedline {

/// A list of ops, checked and sorted into its stages. Immutable.
class Recipe {
 public:
  /// Throws ConfigError if the ops cannot run in this order.
  explicit Recipe(std::vector<AnyOp> ops);

  const DecodeOptions& decoding() const { return decoding_; }
  bool empty() const { return ops_.empty(); }
  bool converts() const { return convert_ != nullptr; }
  bool has_value_ops() const { return first_value_op_ < ops_.size(); }

  /// The size of every result, if the ops fix it. Throws ConfigError if they refuse `input`.
  std::optional<Size> output_size(std::optional<Size> input) const;
  /// Throws ConfigError if the conversion is for another number of channels.
  LevelMap levels(int channels) const;

  /// The ops before the conversion, and those after it.
  void apply_pixel_stage(LazyImage& image, std::uint64_t key) const;
  void apply_value_stage(const Tensor& image, std::uint64_t key) const;

  /// A line for each pass over the pixels. `converted_on` names the device that converts, unless
  /// that is part of the last pass.
  std::vector<std::string> explain(const std::string& converted_on) const;

 private:
  struct Step {
    const GeometricOp* geometric;
    const PixelOp* pixel;
  };

  DecodeOptions decoding_;
  std::vector<AnyOp> ops_;   // Without Decode.
  std::vector<Step> steps_;  // For the first ops_.
  const ConvertOp* convert_ = nullptr;
  std::size_t first_value_op_ = 0;
};

}  // namespace feedline
