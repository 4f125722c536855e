#include "plan/recipe.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.h"

namespace feedline {
namespace {

template <typename OpKind>
const OpKind* as(const AnyOp& op) {
  return dynamic_cast<const OpKind*>(&*op);
}

Rng rng_for(std::uint64_t key, std::size_t place) {
  return Rng(derive_key(key, place));
}

}  // namespace

Recipe::Recipe(std::vector<AnyOp> ops) : ops_(std::move(ops)) {
  if (!ops_.empty() && as<Decode>(ops_.front()) != nullptr) {
    decoding_ = as<Decode>(ops_.front())->options();
    ops_.erase(ops_.begin());
  }
  for (const AnyOp& op : ops_) {
    if (as<Decode>(op) != nullptr) throw ConfigError("Decode may come only once, as the first op");
    const Step step = {as<GeometricOp>(op), as<PixelOp>(op)};
    if (step.geometric != nullptr || step.pixel != nullptr) {
      if (converts()) {
        throw ConfigError(concat(op->describe(), " works on uint8 pixels. Move it before ",
                                 convert_->describe(), "."));
      }
      steps_.push_back(step);
    } else if (as<ConvertOp>(op) != nullptr) {
      if (converts()) throw ConfigError("the ops have Normalize twice. Keep one.");
      convert_ = as<ConvertOp>(op);
    } else if (as<ValueOp>(op) == nullptr) {
      throw ConfigError(
          concat(op->describe(), " must derive from GeometricOp, PixelOp, ConvertOp or ValueOp"));
    } else if (!converts()) {
      throw ConfigError(concat(op->describe(), " works on floats. Put Normalize before it."));
    }
  }
  first_value_op_ = steps_.size() + (converts() ? 1 : 0);
}

std::optional<Size> Recipe::output_size(std::optional<Size> input) const {
  try {
    for (const Step& step : steps_) {
      if (step.geometric != nullptr) input = step.geometric->output_size(input);
    }
  } catch (const DataError& error) {
    throw ConfigError(concat("the ops suit no image of this source: ", error.cause()));
  }
  return input;
}

LevelMap Recipe::levels(int channels) const {
  if (!converts()) return {};
  const Conversion conversion = convert_->conversion();
  const auto suits = [&](const std::vector<float>& numbers) {
    return (numbers.size() == 1 || std::ssize(numbers) == channels) &&
           std::all_of(numbers.begin(), numbers.end(), [](float x) { return std::isfinite(x); });
  };
  if (!suits(conversion.offset) || !suits(conversion.scale)) {
    throw ConfigError(concat(convert_->describe(),
                             " needs one finite number for all channels, or "
                             "one for each of the images' ",
                             channels));
  }
  if (!is_level_type(conversion.dtype)) {
    throw ConfigError(concat(convert_->describe(), " must give float32, float16 or bfloat16"));
  }
  LevelMap levels = {.dtype = conversion.dtype};
  for (int channel = 0; channel < channels; ++channel) {
    levels.offset[channel] = conversion.offset[channel % conversion.offset.size()];
    levels.scale[channel] = conversion.scale[channel % conversion.scale.size()];
  }
  return levels;
}

void Recipe::apply_pixel_stage(LazyImage& image, std::uint64_t key) const {
  for (std::size_t place = 0; place < steps_.size(); ++place) {
    Rng rng = rng_for(key, place);
    const Step& step = steps_[place];
    if (step.geometric != nullptr) {
      image.apply(step.geometric->view(image.size(), rng));
    } else {
      step.pixel->apply(image.pixels(), rng);
    }
  }
}

void Recipe::apply_value_stage(const Tensor& image, std::uint64_t key) const {
  for (std::size_t place = first_value_op_; place < ops_.size(); ++place) {
    Rng rng = rng_for(key, place);
    as<ValueOp>(ops_[place])->apply(image, rng);
  }
}

std::vector<std::string> Recipe::explain(const std::string& converted_on) const {
  std::vector<std::string> lines;
  std::vector<std::string> fused;
  bool resized = false;
  const auto end_pass = [&] {
    if (!fused.empty()) lines.push_back("one pass: " + join(fused, " + "));
    fused.clear();
    resized = false;
  };
  for (const Step& step : steps_) {
    if (step.geometric == nullptr) {
      end_pass();
      lines.push_back("on pixels: " + step.pixel->describe());
      continue;
    }
    if (resized && step.geometric->work() == SceneOp::Work::kResize) end_pass();
    resized = resized || step.geometric->work() == SceneOp::Work::kResize;
    fused.push_back(step.geometric->describe());
  }
  if (converts() && converted_on.empty()) fused.push_back(convert_->describe());
  fused.emplace_back("write into the batch");
  end_pass();
  if (converts() && !converted_on.empty()) {
    lines.push_back(concat("copied as uint8, then on ", converted_on, ": ", convert_->describe()));
  }
  for (std::size_t place = first_value_op_; place < ops_.size(); ++place) {
    lines.push_back("on floats, on the CPU: " + ops_[place]->describe());
  }
  return lines;
}

}  // namespace feedline
