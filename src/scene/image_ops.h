#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/levels.h"
#include "scene/op_node.h"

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
class ImageOps {
 public:
  /// Throws ConfigError if the ops cannot run in this order on such images.
  ImageOps(std::vector<OpNode> nodes, const ImageType& input);

  const ImageType& output() const { return output_; }
  /// Of the conversion, or just the type if there is none.
  const LevelMap& levels() const { return levels_; }
  const ConvertOp* converter() const { return converter_; }

  std::span<const OpNode> scene_ops() const { return std::span(nodes_).first(scene_ops_); }
  std::span<const OpNode> value_ops() const {
    return std::span(nodes_).subspan(scene_ops_ + (converter_ != nullptr ? 1 : 0));
  }
  /// Whether an op must see the floats on the host.
  bool reads_values() const { return reads_values_; }
  /// The most patches that the value ops can write into one image.
  int most_patches() const;

  void run_scene_ops(Scene& scene, std::uint64_t key) const;

  /// Returns a line for each pass over the pixels. `last_pass` says where the result goes. `gpus`
  /// names the devices that convert it, and is empty if the last pass does.
  std::vector<std::string> explain(const std::string& last_pass, const std::string& gpus) const;

  /// For an image whose size follows another's, and so is not what the ops promise.
  void forget_size() { output_.size.reset(); }

 private:
  std::vector<OpNode> nodes_;
  std::size_t scene_ops_ = 0;
  const ConvertOp* converter_ = nullptr;
  bool reads_values_ = false;
  LevelMap levels_;
  ImageType output_;
};

/// Runs a SceneOp or an EraseOp.
void run_scene_op(const OpNode& node, Scene& scene, Rng& rng);

/// What an eraser draws. Throws DataError if that lies outside the image.
std::optional<Patch> draw_patch(const EraseOp& eraser, Size image, Rng& rng);

}  // namespace feedline
