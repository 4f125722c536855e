// The samples are cut into runs, at other places each epoch, and the runs are laid end to end in a
// random order. That tape is cut into kOpenRuns lanes. Each round of kOpenRuns positions takes the
// next sample of every lane, in an order of its own.
//
// So the window of open runs slides: one is replaced every few samples, and never all at once.
#include "sampling/block_shuffle.h"

#include <algorithm>

#include "feedline/random.h"

namespace feedline {
namespace {

constexpr std::uint64_t kForRuns = 0;
constexpr std::uint64_t kForShift = 1;
constexpr std::uint64_t kForRounds = 2;
constexpr std::uint64_t kForLanes = 3;

std::int64_t draw_below(std::int64_t limit, std::uint64_t key) {
  return Rng(key).integer(0, limit - 1);
}

/// `(value + steps) % size` for two numbers below `size`, without overflow.
std::int64_t rotate(std::int64_t value, std::int64_t steps, std::int64_t size) {
  return value < size - steps ? value + steps : value - (size - steps);
}

}  // namespace

BlockShuffle::BlockShuffle(std::int64_t size, std::uint64_t key)
    : size_(size),
      whole_runs_(size / kRunLength),
      runs_(std::max<std::int64_t>(whole_runs_, 1), derive_key(key, kForRuns)),
      shift_(draw_below(size, derive_key(key, kForShift))),
      rounds_key_(derive_key(key, kForRounds)),
      lanes_key_(derive_key(key, kForLanes)) {}

std::int64_t BlockShuffle::operator()(std::int64_t position) const {
  return sample_at(place_on_tape(position));
}

std::int64_t BlockShuffle::place_on_tape(std::int64_t position) const {
  const std::int64_t whole_rounds = size_ / kOpenRuns;
  const std::int64_t longer_lanes = size_ % kOpenRuns;  // The first ones. They fill the last round.
  const std::int64_t round = position / kOpenRuns;
  const Permutation turns(round < whole_rounds ? kOpenRuns : longer_lanes,
                          derive_key(rounds_key_, round));
  const std::int64_t lane = turns(position % kOpenRuns);

  const std::int64_t start = lane * whole_rounds + std::min(lane, longer_lanes);
  const std::int64_t length = whole_rounds + (lane < longer_lanes ? 1 : 0);
  // Lanes that all began at a run's start would end their runs together, and would give each sample
  // the same few companions in every epoch.
  return start + rotate(round, draw_below(length, derive_key(lanes_key_, lane)), length);
}

std::int64_t BlockShuffle::sample_at(std::int64_t place) const {
  const std::int64_t slot = place / kRunLength;
  const std::int64_t run = slot < whole_runs_ ? runs_(slot) : slot;  // A short run stays last.
  return rotate(run * kRunLength + place % kRunLength, shift_, size_);
}

}  // namespace feedline
