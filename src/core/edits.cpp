#include "core/edits.h"

#include "feedline/op.h"

namespace feedline {

PlainPatch to_plain(const Patch& patch) {
  return {.area = patch.area,
          .value = {patch.value[0], patch.value[1], patch.value[2]},
          .is_noise = patch.noise_key.has_value(),
          // A user's op may well count its keys up from zero.
          .noise_key = scramble(patch.noise_key.value_or(0))};
}

PlainMix to_plain(const Mix& mix) {
  return {mix.box ? PlainMix::Kind::kBox : PlainMix::Kind::kBlend, mix.own_share,
          mix.box.value_or(Rect{})};
}

}  // namespace feedline
