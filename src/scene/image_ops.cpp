#include "scene/image_ops.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "feedline/audio_op.h"
#include "feedline/detail/op_failure.h"
#include "feedline/ops/clip.h"
#include "feedline/ops/decode.h"
#include "feedline/ops/padding.h"
#include "feedline/ops/views.h"
#include "kernels/patch.h"
#include "scene/coordinates.h"

namespace feedline {
namespace {

[[noreturn]] void refuse_misplaced(const OpNode& node) {
  const std::string name = node.op->describe();
  if (as<Decode>(node.op) != nullptr) {
    throw ConfigError("Decode may come only once, as the first op");
  }
  if (as<Clip>(node.op) != nullptr) {
    throw ConfigError("Clip may come only once, before any Map, and not inside another op");
  }
  if (as<Views>(node.op) != nullptr) {
    throw ConfigError("Views may come only once, and not inside another op");
  }
  if (as<PadToLargest>(node.op) != nullptr) {
    throw ConfigError(
        "PadToLargest pads finished batches. Make it the last op of the main list, or let only "
        "Normalize follow it.");
  }
  if (as<ConvertOp>(node.op) != nullptr) {
    throw ConfigError(concat(name, " cannot be left to chance. Move it out of the choice."));
  }
  if (as<SampleOp>(node.op) != nullptr) {
    throw ConfigError(concat(name,
                             " replaces whole samples. Put it in the main list, before any Views, "
                             "and draw any chance inside it."));
  }
  if (as<SoundOp>(node.op) != nullptr || as<SpectrogramOp>(node.op) != nullptr ||
      as<FeatureOp>(node.op) != nullptr) {
    throw ConfigError(concat(name, " works on sounds. Move it out of Views, into the main list."));
  }
  if (node.mix != nullptr) {
    throw ConfigError(concat(name,
                             " mixes finished batches. Make it the last op, alone or with other "
                             "such ops in one RandomChoice."));
  }
  throw ConfigError(concat(
      name, " must derive from one of the kinds of op, such as GeometricOp, PixelOp or ValueOp"));
}

ImageType after(std::span<const OpNode> nodes, ImageType type);

ImageType after_scene_op(const SceneOp& op, ImageType type) {
  if (type.dtype != DType::kUInt8) {
    throw ConfigError(concat(op.describe(),
                             " works on uint8 pixels. Move it before Normalize, or whatever else "
                             "makes the images floats."));
  }
  // An op that keeps a known size also keeps a drawn one. For any other op it is unknown.
  const Size probe = {1 << 12, 1 << 12};
  try {
    type.size = op.output_size(type.size);
    if (type.size_drawn_by != nullptr && (type.size || op.output_size(probe) != probe)) {
      type.size_drawn_by = nullptr;
    }
  } catch (const DataError& error) {
    throw ConfigError(concat("the ops suit no image of this source: ", error.cause()));
  }
  if (type.size && !is_possible(*type.size)) {
    throw ConfigError(concat(op.describe(), " would give this source's images the impossible size ",
                             to_text(*type.size)));
  }
  if (op.draws_size()) type.size_drawn_by = &op;
  type.channels = op.output_channels(type.channels);
  if (type.channels != 1 && type.channels != 3) {
    throw ConfigError(concat(op.describe(), " must give 1 or 3 channels"));
  }
  return type;
}

ImageType after_choice(const OpNode& node, const ImageType& input) {
  ImageType joint = after(node.alternatives.front(), input);
  std::optional<Size> known = joint.size;
  for (const std::vector<OpNode>& alternative : std::span(node.alternatives).subspan(1)) {
    const ImageType type = after(alternative, input);
    if (type.channels != joint.channels) {
      throw ConfigError(
          concat(node.op->describe(),
                 " gives some images 1 channel and others 3. Use num_output_channels=3."));
    }
    if (type.size_drawn_by != nullptr) joint.size_drawn_by = type.size_drawn_by;
    if (known && type.size && known != type.size) joint.size_drawn_by = &*node.op;
    if (type.size) known = type.size;
    if (type.size != joint.size) joint.size.reset();
  }
  return joint;
}

ImageType after(std::span<const OpNode> nodes, ImageType type) {
  for (const OpNode& node : nodes) {
    if (node.scene != nullptr) {
      type = after_scene_op(*node.scene, type);
    } else if (node.choice != nullptr) {
      type = after_choice(node, type);
    } else if (node.value == nullptr && node.erase == nullptr) {
      refuse_misplaced(node);
    } else if (node.value != nullptr && type.dtype == DType::kUInt8) {
      throw ConfigError(concat(node.op->describe(), " works on floats. Put Normalize before it."));
    }
  }
  return type;
}

LevelMap level_map(const ConvertOp& converter, const ImageType& input) {
  if (input.dtype != DType::kUInt8) {
    throw ConfigError(
        concat(converter.describe(),
               " takes uint8 pixels, and these are floats already. Do not normalize them twice."));
  }
  const Conversion conversion = converter.conversion();
  const auto suits = [&](const std::vector<float>& numbers) {
    return (numbers.size() == 1 || std::ssize(numbers) == input.channels) &&
           std::all_of(numbers.begin(), numbers.end(), [](float x) { return std::isfinite(x); });
  };
  if (!suits(conversion.offset) || !suits(conversion.scale)) {
    throw ConfigError(
        concat(converter.describe(),
               " needs one finite number for all channels, or one for each of the images' ",
               input.channels));
  }
  if (!is_level_type(conversion.dtype)) {
    throw ConfigError(concat(converter.describe(), " must give float32, float16 or bfloat16"));
  }
  LevelMap levels = {.dtype = conversion.dtype};
  for (int channel = 0; channel < input.channels; ++channel) {
    levels.offset[channel] = conversion.offset[channel % conversion.offset.size()];
    levels.scale[channel] = conversion.scale[channel % conversion.scale.size()];
  }
  return levels;
}

int count_patches(std::span<const OpNode> nodes) {
  int count = 0;
  for (const OpNode& node : nodes) {
    int most = node.erase != nullptr ? 1 : 0;
    for (const std::vector<OpNode>& alternative : node.alternatives) {
      most = std::max(most, count_patches(alternative));
    }
    count += most;
  }
  return count;
}

using Work = SceneOp::Work;

/// For a choice, the most that any of its parts asks.
Work work_of(const OpNode& node) {
  const auto does = [&](Work work) {
    return any_part(node, [&](const OpNode& part) {
      return part.scene != nullptr ? part.scene->work() == work
                                   : part.erase != nullptr && work == Work::kPixels;
    });
  };
  const bool moves = does(Work::kCrop) || does(Work::kResize);
  if (does(Work::kPixels) || (moves && does(Work::kLevels))) return Work::kPixels;
  if (moves) return does(Work::kResize) ? Work::kResize : Work::kCrop;
  return does(Work::kLevels) ? Work::kLevels : Work::kBoxes;
}

/// Describes a list of ops, with those that fuse into one pass on one line.
class PassList {
 public:
  void add(Work work, const std::string& name) {
    switch (work) {
      case Work::kBoxes: return boxes_.push_back(name);
      case Work::kLevels: return join_line("one table: ", name);
      case Work::kPixels: end_line(); return join_line("on pixels: ", name);
      case Work::kResize:
        if (resized_) end_line();
        join_line("one pass: ", name);
        resized_ = true;
        return;
      case Work::kCrop: return join_line("one pass: ", name);
    }
  }

  std::vector<std::string> lines() {
    end_line();
    return lines_;
  }

 private:
  void join_line(std::string_view heading, const std::string& name) {
    if (heading != heading_) end_line();
    heading_ = heading;
    fused_.push_back(name);
  }

  void end_line() {
    if (!fused_.empty()) lines_.push_back(concat(heading_, join(fused_, " + ")));
    if (!boxes_.empty()) lines_.push_back("on boxes: " + join(boxes_));
    fused_.clear();
    boxes_.clear();
    resized_ = false;
  }

  std::vector<std::string> lines_;
  std::string_view heading_;
  std::vector<std::string> fused_;
  std::vector<std::string> boxes_;
  bool resized_ = false;
};

}  // namespace

ImageOps::ImageOps(std::vector<OpNode> nodes, const ImageType& input)
    : nodes_(std::move(nodes)), levels_{.dtype = input.dtype}, output_(input) {
  for (const OpNode& node : nodes_) {
    if (const auto* converter = as<ConvertOp>(node.op)) {
      levels_ = level_map(*converter, output_);
      output_.dtype = levels_.dtype;
      converter_ = converter;
      continue;
    }
    output_ = after({&node, 1}, output_);
    if (output_.dtype == DType::kUInt8) ++scene_ops_;
    reads_values_ |= any_part(node, [](const OpNode& part) { return part.value != nullptr; });
  }
}

int ImageOps::most_patches() const {
  return count_patches(value_ops());
}

void ImageOps::run_scene_ops(Scene& scene, std::uint64_t key) const {
  for_each_drawn(scene_ops(), key,
                 [&](const OpNode& node, Rng& rng) { run_scene_op(node, scene, rng); });
}

void run_scene_op(const OpNode& node, Scene& scene, Rng& rng) {
  if (node.scene != nullptr) return detail::run_op([&] { node.scene->run(scene, rng); });
  const std::optional<Patch> patch = draw_patch(*node.erase, scene.size(), rng);
  if (!patch) return;
  const Pixels pixels = scene.pixels();
  write_patch(reinterpret_cast<std::byte*>(pixels.data), DType::kUInt8, pixels.size,
              pixels.channels, true, *patch);
}

std::optional<Patch> draw_patch(const EraseOp& eraser, Size image, Rng& rng) {
  std::optional<Patch> patch = eraser.patch(image, rng);
  if (!patch || is_inside(patch->area, image)) return patch;
  throw DataError(concat(eraser.describe(), " asked for a patch outside the image"));
}

std::vector<std::string> ImageOps::explain(const std::string& last_pass,
                                           const std::string& gpus) const {
  PassList passes;
  for (const OpNode& node : scene_ops()) passes.add(work_of(node), node.op->describe());
  if (converter_ != nullptr && gpus.empty()) passes.add(Work::kCrop, converter_->describe());
  passes.add(Work::kCrop, last_pass);

  std::vector<std::string> lines = passes.lines();
  if (converter_ != nullptr && !gpus.empty()) {
    lines.push_back(concat("copied as uint8, then on ", gpus, ": ", converter_->describe()));
  }
  for (const OpNode& node : value_ops()) {
    lines.push_back(
        concat("on floats, on ", gpus.empty() ? "the CPU" : gpus, ": ", node.op->describe()));
  }
  return lines;
}

}  // namespace feedline
