#include "plan/recipe.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "feedline/detail/op_failure.h"
#include "feedline/ops/decode.h"
#include "feedline/ops/views.h"
#include "kernels/patch.h"
#include "plan/sizes.h"

namespace feedline {
namespace {

[[noreturn]] void refuse_misplaced(const Step& step) {
  const std::string name = step.op->describe();
  if (as<Decode>(step.op) != nullptr) {
    throw ConfigError("Decode may come only once, as the first op");
  }
  if (as<Views>(step.op) != nullptr) {
    throw ConfigError("Views may come only once, and not inside another op");
  }
  if (as<ConvertOp>(step.op) != nullptr) {
    throw ConfigError(concat(name, " cannot be left to chance. Move it out of the choice."));
  }
  if (as<SampleOp>(step.op) != nullptr) {
    throw ConfigError(concat(name,
                             " replaces whole samples. Put it in the main list, before any Views, "
                             "and draw any chance inside it."));
  }
  if (step.mix != nullptr) {
    throw ConfigError(concat(name,
                             " mixes finished batches. Make it the last op, alone or with other "
                             "such ops in one RandomChoice."));
  }
  throw ConfigError(concat(
      name, " must derive from one of the kinds of op, such as GeometricOp, PixelOp or ValueOp"));
}

ImageType after(std::span<const Step> steps, ImageType type);

ImageType after_scene_op(const SceneOp& op, ImageType type) {
  if (type.dtype != DType::kUInt8) {
    throw ConfigError(concat(op.describe(),
                             " works on uint8 pixels. Move it before Normalize, or whatever else "
                             "makes the images floats."));
  }
  // An op that keeps a known size also keeps a drawn one. Of any other we know too little.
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

ImageType after_choice(const Step& step, const ImageType& input) {
  ImageType joint = after(step.alternatives.front(), input);
  std::optional<Size> known = joint.size;
  for (const std::vector<Step>& alternative : std::span(step.alternatives).subspan(1)) {
    const ImageType type = after(alternative, input);
    if (type.channels != joint.channels) {
      throw ConfigError(
          concat(step.op->describe(),
                 " gives some images 1 channel and others 3. Use num_output_channels=3."));
    }
    if (type.size_drawn_by != nullptr) joint.size_drawn_by = type.size_drawn_by;
    if (known && type.size && known != type.size) joint.size_drawn_by = &*step.op;
    if (type.size) known = type.size;
    if (type.size != joint.size) joint.size.reset();
  }
  return joint;
}

ImageType after(std::span<const Step> steps, ImageType type) {
  for (const Step& step : steps) {
    if (step.scene != nullptr) {
      type = after_scene_op(*step.scene, type);
    } else if (step.choice != nullptr) {
      type = after_choice(step, type);
    } else if (step.value == nullptr && step.erase == nullptr) {
      refuse_misplaced(step);
    } else if (step.value != nullptr && type.dtype == DType::kUInt8) {
      throw ConfigError(concat(step.op->describe(), " works on floats. Put Normalize before it."));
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

int count_patches(std::span<const Step> steps) {
  int count = 0;
  for (const Step& step : steps) {
    int most = step.erase != nullptr ? 1 : 0;
    for (const std::vector<Step>& alternative : step.alternatives) {
      most = std::max(most, count_patches(alternative));
    }
    count += most;
  }
  return count;
}

}  // namespace

Recipe::Recipe(std::vector<Step> steps, const ImageType& input)
    : steps_(std::move(steps)), levels_{.dtype = input.dtype}, output_(input) {
  for (const Step& step : steps_) {
    if (const auto* converter = as<ConvertOp>(step.op)) {
      levels_ = level_map(*converter, output_);
      output_.dtype = levels_.dtype;
      converter_ = converter;
      continue;
    }
    output_ = after({&step, 1}, output_);
    if (output_.dtype == DType::kUInt8) ++scene_steps_;
    reads_values_ |= any_part(step, [](const Step& part) { return part.value != nullptr; });
  }
}

int Recipe::most_patches() const {
  return count_patches(value_steps());
}

void Recipe::run_scene_steps(Scene& scene, std::uint64_t key) const {
  for_each_drawn(scene_steps(), key,
                 [&](const Step& step, Rng& rng) { run_scene_step(step, scene, rng); });
}

void run_scene_step(const Step& step, Scene& scene, Rng& rng) {
  if (step.scene != nullptr) return detail::run_op([&] { step.scene->run(scene, rng); });
  const std::optional<Patch> patch = draw_patch(*step.erase, scene.size(), rng);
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

}  // namespace feedline
