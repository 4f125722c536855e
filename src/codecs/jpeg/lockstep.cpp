// A Huffman decoder cannot start on a symbol until it has the length of the one before, which
// leaves most of a core idle. Stretches from different checkpoints do not depend on one another, so
// each of several lanes decodes one, and the lanes take a step in turn.
#include "codecs/jpeg/lockstep.h"

#include <algorithm>
#include <utility>

#include "kernels/simd.h"

// Nothing here is a vector, but each target brings its shift instructions.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/lockstep.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::jpeg::HWY_NAMESPACE {

/// A round is a refill and three steps in each lane.
constexpr std::ptrdiff_t kMostRoundBytes = 3 * Codebook::kMostLongBits / 8 + 1;

HWY_INLINE void refill(Lane& lane) {
  const unsigned used = __builtin_ctzll(lane.window);
  lane.next += used / 8;
  lane.window = (load_bits(lane.next) | 1U) << (used % 8);
}

HWY_INLINE void take(Lane& lane, const Step& step) {
  const State* origin = lane.state->origin;
  const unsigned bits = step.bits;
  const std::int16_t last_value = step.last_value(lane.window);
  lane.window <<= bits;
  lane.state = origin->after(step.advance);
  lane.block->slots[origin->after(step.first_advance)->slot] = step.first_value;
  lane.block->slots[lane.state->slot] = last_value;
  lane.block =
      reinterpret_cast<Block*>(reinterpret_cast<std::byte*>(lane.block) + lane.state->block_bytes);
}

/// False if the symbol is too long for the lookup.
HWY_INLINE bool take_step(Lane& lane) {
  const Step& step = lane.state->step(lane.window);
  if (HWY_UNLIKELY(step.bits == 0)) return false;
  take(lane, step);
  return true;
}

/// Until a lane is done or meets a long symbol, or for so many rounds.
template <std::size_t... kLane>
HWY_NOINLINE void run_together(Lane* lanes, std::ptrdiff_t rounds,
                               std::index_sequence<kLane...> /*lanes*/) {
  Lane own[] = {lanes[kLane]...};
  do {
    (refill(own[kLane]), ...);
    // NOLINTNEXTLINE(misc-redundant-expression)
  } while ((take_step(own[kLane]) && ...) && (take_step(own[kLane]) && ...) &&
           (take_step(own[kLane]) && ...) && HWY_LIKELY((!own[kLane].is_done() && ...)) &&
           --rounds > 0);
  ((lanes[kLane] = own[kLane]), ...);
}

template <std::size_t kMost = Lane::kMost>
void run_some(std::span<Lane> lanes, std::ptrdiff_t rounds) {
  if (lanes.size() == kMost) {
    return run_together(lanes.data(), rounds, std::make_index_sequence<kMost>());
  }
  if constexpr (kMost > 1) run_some<kMost - 1>(lanes, rounds);
}

bool run_until_done(std::span<Lane> lanes, const Codebook& codebook, const Bitstream& stream) {
  const std::uint8_t* stream_end = stream.data() + stream.size();
  while (true) {
    const std::uint8_t* furthest = stream.data();
    for (Lane& lane : lanes) {
      if (lane.is_done()) return true;
      refill(lane);
      if (lane.next > stream_end) return false;
      if (lane.state->step(lane.window).bits == 0) {
        const Step step = codebook.long_step(lane.state, lane.window);
        if (step.bits == 0) return false;
        take(lane, step);
        if (lane.is_done()) return true;
      }
      furthest = std::max(furthest, lane.next);
    }
    run_some(lanes, (stream_end - furthest + Bitstream::kPadding / 2) / kMostRoundBytes);
  }
}

}  // namespace feedline::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::jpeg {

HWY_EXPORT(run_until_done);

bool run_lanes(std::span<Lane> lanes, const Codebook& codebook, const Bitstream& stream) {
  return HWY_DYNAMIC_DISPATCH(run_until_done)(lanes, codebook, stream);
}

}  // namespace feedline::jpeg
#endif
