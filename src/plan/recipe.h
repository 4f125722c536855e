#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/levels.h"
#include "plan/step.h"

namespace feedline {

/// What is known of an image before any is read.
struct ImageType {
  std::optional<Size> size;
  int channels = 3;
  DType dtype = DType::kUInt8;
  /// The op that leaves each image at a size of its own, if there is one.
  const Op* size_drawn_by = nullptr;
};

/// The ops for one image, checked and sorted into those before the conversion to floats and those
/// after it. Immutable.
class Recipe {
 public:
  /// Throws ConfigError if the ops cannot run in this order on such images.
  Recipe(std::vector<Step> steps, const ImageType& input);

  const ImageType& output() const { return output_; }
  /// Of the conversion, or just the type if there is none.
  const LevelMap& levels() const { return levels_; }
  const ConvertOp* converter() const { return converter_; }

  std::span<const Step> scene_steps() const { return std::span(steps_).first(scene_steps_); }
  std::span<const Step> value_steps() const {
    return std::span(steps_).subspan(scene_steps_ + (converter_ != nullptr ? 1 : 0));
  }
  /// Whether an op must see the floats on the host.
  bool reads_values() const { return reads_values_; }
  /// The most patches that the value steps can write into one image.
  int most_patches() const;

  void run_scene_steps(Scene& scene, std::uint64_t key) const;

  /// For an image whose size follows another's, and so is not what the ops promise.
  void forget_size() { output_.size.reset(); }

 private:
  std::vector<Step> steps_;
  std::size_t scene_steps_ = 0;
  const ConvertOp* converter_ = nullptr;
  bool reads_values_ = false;
  LevelMap levels_;
  ImageType output_;
};

/// Runs one of a recipe's scene steps that is no choice.
void run_scene_step(const Step& step, Scene& scene, Rng& rng);

/// What an eraser draws. Throws DataError if that lies outside the image.
std::optional<Patch> draw_patch(const EraseOp& eraser, Size image, Rng& rng);

}  // namespace feedline
