// The walk through a whole scan, which notes the checkpoints and vouches for every code.
//
// One decoder is bound by the latency from a symbol to the next, so several scouts go ahead at
// once, each from a guess that an MCU starts at some bit. A wrong guess soon falls into step with
// the real symbols, blocks and MCUs. Each scout leaves a trail of the bits at which its blocks
// start. The walk itself begins at the scan's first bit. Wherever it stands at an MCU of a trail,
// it knows that the scout was in step there, and follows it. Elsewhere it finds its own way.
#include <algorithm>
#include <utility>

#include "codecs/jpeg/seek_index.h"
#include "core/arithmetic.h"
#include "kernels/simd.h"

// Nothing here is a vector, but each target brings its shift instructions.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/survey.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::jpeg::HWY_NAMESPACE {

constexpr std::size_t kScouts = SurveyMemory::kScouts;
constexpr std::uint32_t kLongestStretch = 8 * 32768;  // In bits.

using Memory = SurveyMemory;

struct Scout {
  /// The bit that it has reached. Above that, in the upper half, the place in Memory::trails where
  /// it notes this bit. That moves on when a block ends. Together they save a register.
  std::uint64_t progress = 0;
  std::uint64_t state = StrideMachine::kStart;
  std::uint32_t trail = 0;  ///< Its first place in Memory::trails.
  std::uint32_t end = 0;    ///< It stays short of this bit.

  std::uint32_t bit() const { return progress; }
  std::uint32_t trail_end() const { return progress >> 32U; }

  void guess(std::uint32_t bit, Memory& memory) {
    memory.trails[trail] = bit;
    progress = std::uint64_t{trail + 1} << 32U | bit;
    state = StrideMachine::kStart;
  }

  /// How many more it can surely take.
  std::ptrdiff_t rounds_left() const {
    return std::min((std::ptrdiff_t{end} - bit()) / (3 * Step::kMostBits),
                    (std::ptrdiff_t{trail} + Memory::kTrailLength - trail_end()) / 3);
  }

  HWY_INLINE void take(Stride stride, Memory& memory) {
    progress += stride.bits;
    state = memory.machine.after(state, stride);
    memory.trails[progress >> 32U] = bit();
    progress += memory.machine.block_end(state);
  }

  /// False if the symbol is too long for the lookup. It then stays where it is.
  HWY_INLINE bool take_stride(std::uint64_t& window, Memory& memory) {
    const Stride stride = memory.machine.stride(state, window);
    window <<= stride.bits;
    take(stride, memory);
    return stride.bits != 0;
  }

  /// False if the next symbol is invalid.
  HWY_INLINE bool take_any_stride(const std::uint8_t* data, Memory& memory) {
    std::uint64_t window = bits_at(data, bit());
    if (HWY_LIKELY(take_stride(window, memory))) return true;
    const Stride stride = memory.machine.long_stride(state, window);
    if (stride.bits != 0) take(stride, memory);
    return stride.bits != 0;
  }
};

/// For so many rounds of three strides, or until one meets a long symbol.
template <std::size_t... kScout>
HWY_NOINLINE void scout_together(Scout* const* scouts, const std::uint8_t* data, Memory& memory,
                                 std::ptrdiff_t rounds, std::index_sequence<kScout...> /*scouts*/) {
  Scout own[] = {*scouts[kScout]...};
  for (; rounds > 0; --rounds) {
    std::uint64_t windows[] = {bits_at(data, own[kScout].bit())...};
    (own[kScout].take_stride(windows[kScout], memory), ...);
    (own[kScout].take_stride(windows[kScout], memory), ...);
    if (HWY_UNLIKELY(!(own[kScout].take_stride(windows[kScout], memory) && ...))) break;
  }
  ((scouts[kScout]->progress = own[kScout].progress, scouts[kScout]->state = own[kScout].state),
   ...);
}

template <std::size_t kMost = kScouts>
void scout_some(std::span<Scout* const> scouts, const std::uint8_t* data, Memory& memory,
                std::ptrdiff_t rounds) {
  if (scouts.size() == kMost) {
    return scout_together(scouts.data(), data, memory, rounds, std::make_index_sequence<kMost>());
  }
  if constexpr (kMost > 1) scout_some<kMost - 1>(scouts, data, memory, rounds);
}

/// Gives the blocks of each MCU in turn.
class Walk {
 public:
  Walk(const Frame& frame, const Bitstream& stream, Memory& memory)
      : memory_(memory), stream_(stream), blocks_(frame.mcu_blocks()) {
    for (std::size_t scout = 0; scout < kScouts; ++scout) {
      scouts_[scout].trail = scout * Memory::kTrailLength;
    }
    const std::size_t bits = 8 * stream.size() + 1;
    stretch_ = divide_up(bits, round_up(divide_up<std::size_t>(bits, kLongestStretch), kScouts));
  }

  /// The bits at which the blocks of the MCU at `bit` start, and then its end. Null if it is
  /// invalid.
  HWY_INLINE const std::uint32_t* mcu_at(std::uint32_t bit) {
    do {
      for (; trail_end_ - trail_ > blocks_; trail_ += blocks_) {
        if (HWY_LIKELY(*trail_ == bit)) return std::exchange(trail_, trail_ + blocks_);
        if (*trail_ > bit) return walk_alone(bit);
      }
    } while (take_next_trail());
    return walk_alone(bit);
  }

 private:
  const std::uint32_t* walk_alone(std::uint32_t bit) {
    Scout scout = {.trail = kScouts * Memory::kTrailLength};
    scout.guess(bit, memory_);
    while (scout.trail_end() <= scout.trail + blocks_) {
      if (!scout.take_any_stride(stream_.data(), memory_)) return nullptr;
      if (scout.bit() > 8 * stream_.size()) return nullptr;
    }
    return &memory_.trails[scout.trail];
  }

  bool take_next_trail() {
    if (next_trail_ == sent_) send_scouts();
    if (next_trail_ == sent_) return false;
    trail_ = &memory_.trails[scouts_[next_trail_].trail];
    trail_end_ = &memory_.trails[scouts_[next_trail_++].trail_end()];
    return true;
  }

  /// Through the next stretches, none of which crosses a restart.
  void send_scouts() {
    std::array<Scout*, kScouts> busy = {};
    for (sent_ = next_trail_ = 0; sent_ < kScouts && interval_ < stream_.intervals(); ++sent_) {
      const auto interval_end = static_cast<std::uint32_t>(stream_.interval_start(interval_ + 1));
      Scout& scout = *(busy[sent_] = &scouts_[sent_]);
      scout.guess(scouted_, memory_);
      scouted_ = scout.end = std::min(scouted_ + stretch_, interval_end);
      if (scouted_ == interval_end) ++interval_;
    }
    for (std::size_t count = sent_; count > 0;) {
      std::ptrdiff_t rounds = Memory::kTrailLength;
      for (std::size_t at = count; at-- > 0;) {
        Scout& scout = *busy[at];
        // Most invalid symbols come of a wrong guess. If one is real, the walk meets it by itself.
        if (scout.rounds_left() > 0 && !scout.take_any_stride(stream_.data(), memory_)) {
          scout.guess(scout.bit() + 1, memory_);
        }
        if (scout.rounds_left() > 0) {
          rounds = std::min(rounds, scout.rounds_left());
        } else {
          busy[at] = busy[--count];
        }
      }
      scout_some(std::span(busy).first(count), stream_.data(), memory_, rounds);
    }
  }

  Memory& memory_;
  const Bitstream& stream_;
  std::ptrdiff_t blocks_;  // In an MCU.
  std::uint32_t stretch_;
  std::uint32_t scouted_ = 0;
  std::size_t interval_ = 0;  // That scouted_ is in.
  std::array<Scout, kScouts> scouts_ = {};
  std::size_t sent_ = 0;
  std::size_t next_trail_ = 0;
  const std::uint32_t* trail_ = nullptr;
  const std::uint32_t* trail_end_ = nullptr;
};

bool survey(const Frame& frame, const Codebook& codebook, const Bitstream& stream, int spacing,
            Memory& memory, Checkpoint* checkpoints) {
  memory.machine.build(frame, codebook);
  Walk walk(frame, stream, memory);
  std::uint32_t bit = 0;
  std::array<std::int16_t, kMaxComponents> dc = {};
  const Size mcus = frame.mcus();
  const int blocks = frame.mcu_blocks();
  const int luma_blocks = blocks - frame.components + 1;
  std::size_t interval = 0;
  int to_restart = frame.restart_interval > 0 ? frame.restart_interval : -1;
  for (int row = 0; row < mcus.height; ++row) {
    for (int column = 0, next_checkpoint = 0; column < mcus.width; ++column, --to_restart) {
      if (to_restart == 0) {
        bit = round_up(bit, 8U);
        if (bit != stream.interval_start(++interval)) return false;
        dc = {};
        to_restart = frame.restart_interval;
      }
      if (column == next_checkpoint) {
        *checkpoints++ = {bit, dc};
        next_checkpoint += spacing;
      }
      const std::uint32_t* starts = walk.mcu_at(bit);
      if (starts == nullptr) return false;
      for (int block = 0; block < blocks; ++block) {
        std::int16_t& sum = dc[std::max(0, block + 1 - luma_blocks)];
        sum = static_cast<std::int16_t>(
            sum + codebook.dc_difference(block, bits_at(stream.data(), starts[block])));
        if (sum < -SeekIndex::kDcLimit || sum >= SeekIndex::kDcLimit) return false;
      }
      bit = starts[blocks];
    }
  }
  return stream.is_spent(bit, interval);
}

}  // namespace feedline::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::jpeg {

HWY_EXPORT(survey);

bool SeekIndex::build(const Frame& frame, const Codebook& codebook, const Bitstream& stream) {
  if (!memory_) memory_ = std::make_unique<SurveyMemory>();
  return HWY_DYNAMIC_DISPATCH(survey)(frame, codebook, stream, spacing_, *memory_,
                                      checkpoints_.data());
}

}  // namespace feedline::jpeg
#endif
