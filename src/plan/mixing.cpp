#include "plan/mixing.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "plan/sizes.h"

namespace feedline {

std::optional<Mixing> Mixing::take_from(std::vector<Step>& steps) {
  const auto mixes = [](const Step& step) { return step.mix != nullptr; };
  if (steps.empty() || !any_part(steps.back(), mixes)) return std::nullopt;
  Mixing mixing(std::move(steps.back()));
  steps.pop_back();
  return mixing;
}

Mixing::Mixing(Step step) : step_(std::move(step)) {
  gather(step_);
  for (const MixOp* other : ops_) {
    if (other->classes() != op().classes() || other->label_field() != op().label_field()) {
      throw ConfigError(concat(describe(), " must use one num_classes and one label field"));
    }
  }
}

void Mixing::gather(const Step& step) {
  bool is_mixing = step.mix != nullptr || step.choice != nullptr;
  if (step.mix != nullptr) ops_.push_back(step.mix);
  for (const std::vector<Step>& alternative : step.alternatives) {
    is_mixing = is_mixing && alternative.size() <= 1;
    for (const Step& part : alternative) gather(part);
  }
  if (is_mixing) return;
  throw ConfigError(concat(describe(),
                           " is drawn once for a whole batch, so each of its choices must be a "
                           "single op that mixes rows. Move the rest before it."));
}

void Mixing::check(const std::vector<Output>& outputs) const {
  const auto blender = std::find_if(ops_.begin(), ops_.end(), std::mem_fn(&MixOp::blends));
  bool has_images = false;
  for (const Output& output : outputs) {
    if (output.field.kind != Kind::kImage) continue;
    has_images = true;
    if (blender != ops_.end() && !output.device_finish && output.field.dtype == DType::kUInt8) {
      throw ConfigError(concat((*blender)->describe(), " blends floats. Put Normalize before it."));
    }
  }
  if (!has_images) throw ConfigError(concat(describe(), " mixes images, and there are none"));
}

std::optional<Mix> Mixing::draw(Size image, std::uint64_t key) const {
  std::optional<Mix> drawn;
  for_each_drawn({&step_, 1}, key, [&](const Step& step, Rng& rng) {
    const Mix& mix = drawn.emplace(step.mix->mix(image, rng));
    const bool is_possible = mix.box ? is_inside(*mix.box, image) : step.mix->blends();
    if (is_possible && mix.own_share >= 0 && mix.own_share <= 1) return;
    throw DataError(concat(step.op->describe(), " drew an impossible mix"));
  });
  return drawn;
}

}  // namespace feedline
