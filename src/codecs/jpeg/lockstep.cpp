// A Huffman decoder cannot start on a symbol until it has the length of the one before, which
// leaves most of a core idle. Runs from different checkpoints do not depend on one another, so
// each of several lanes decodes one, and the lanes take a symbol in turn.
//
// A lane keeps three values in registers, and a symbol costs it one branch. Zero runs, signs and
// the end of a block are all arithmetic on a table entry.
#include "codecs/jpeg/lockstep.h"

#include <bit>
#include <utility>

#include "kernels/simd.h"

// Nothing here is a vector, but each target brings its shift instructions.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/lockstep.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::jpeg::HWY_NAMESPACE {

// With more, x86-64 runs out of registers.
constexpr std::size_t kLanes = 4;

/// The part of a lane that every symbol needs.
struct Hot {
  /// The next bits, then a 1, then a zero for each bit that was used since Lane::next.
  std::uint64_t window;
  std::byte* cursor;  ///< See HuffmanTable::to_coefficient().
  const HuffmanTable* table;
};

enum class Status : std::uint8_t { kBusy, kDone, kFailed };

struct Lane {
  Hot hot;
  const std::uint8_t* next;
  const std::uint8_t* stream_end;
  const BlockCoding* coding;
  const Block* end;
  std::array<std::int16_t, kMaxComponents> dc;
  Status status;
};

HWY_INLINE void refill(Hot& hot, Lane& lane) {
  const unsigned used = __builtin_ctzll(hot.window);
  lane.next += used / 8;
  hot.window = (load_bits(lane.next) | 1U) << (used % 8);
}

HWY_INLINE void put(const Hot& hot, std::int16_t value) {
  *reinterpret_cast<std::int16_t*>(hot.cursor + hot.table->to_coefficient(hot.cursor)) = value;
}

HWY_INLINE bool is_past_block(const Hot& hot) {
  return (reinterpret_cast<std::uintptr_t>(hot.cursor) & std::uintptr_t{kBlockLength}) != 0;
}

HWY_INLINE bool stop(Lane& lane, Status status) {
  lane.status = status;
  return false;
}

// These three return whether the lane can go on, and leave it enough bits for two more symbols.

HWY_INLINE bool begin_block(Hot& hot, Lane& lane, Block* block) {
  refill(hot, lane);
  const BlockCoding& coding = *lane.coding;
  const Symbol difference = coding.dc->decode(hot.window);
  if (HWY_UNLIKELY(difference.bits == 0 || lane.next > lane.stream_end))
    return stop(lane, Status::kFailed);
  hot.window <<= difference.bits;
  if (HWY_UNLIKELY(difference.bits > HuffmanTable::kMostQuickBits)) refill(hot, lane);
  std::int16_t& dc = lane.dc[coding.component];
  block->slots[0] = dc = static_cast<std::int16_t>(dc + difference.value);
  hot.cursor = reinterpret_cast<std::byte*>(block) + 1;
  hot.table = coding.ac;
  lane.coding = coding.next;
  return true;
}

HWY_INLINE bool end_block(Hot& hot, Lane& lane) {
  const std::uintptr_t into_block = reinterpret_cast<std::uintptr_t>(hot.cursor) % sizeof(Block);
  Block* block = reinterpret_cast<Block*>(hot.cursor - into_block) + 1;
  if (HWY_UNLIKELY(block == lane.end)) return stop(lane, Status::kDone);
  return begin_block(hot, lane, block);
}

HWY_INLINE bool take_symbol(Hot& hot, Lane& lane) {
  const HuffmanTable::Entry& entry = hot.table->look_up(hot.window);
  const unsigned bits = entry.bits;
  const std::int16_t value = entry.value(hot.window);
  hot.window <<= bits;
  hot.cursor += entry.advance;
  put(hot, value);
  if (HWY_LIKELY(!is_past_block(hot))) return true;

  if (HWY_UNLIKELY(bits == 0)) {
    put(hot, 0);  // Undoes the above.
    refill(hot, lane);
    const Symbol symbol = hot.table->decode_rare(hot.window);
    if (symbol.bits == 0) return stop(lane, Status::kFailed);
    hot.window <<= symbol.bits;
    hot.cursor += symbol.advance - HuffmanTable::kToEnd;
    put(hot, symbol.value);
    refill(hot, lane);
    if (!is_past_block(hot)) return true;
  }
  return end_block(hot, lane);
}

/// Until one of the lanes stops.
template <std::size_t... kLane>
HWY_NOINLINE void run_together(Lane* HWY_RESTRICT lanes, std::index_sequence<kLane...> /*lanes*/) {
  Hot hot[] = {lanes[kLane].hot...};
  do {
    (refill(hot[kLane], lanes[kLane]), ...);
  } while ((take_symbol(hot[kLane], lanes[kLane]) && ...) &&  // NOLINT(misc-redundant-expression)
           (take_symbol(hot[kLane], lanes[kLane]) && ...) &&
           (take_symbol(hot[kLane], lanes[kLane]) && ...));
  ((lanes[kLane].hot = hot[kLane]), ...);
}

template <std::size_t kMost = kLanes>
void run_lanes(Lane* lanes, std::size_t count) {
  if (count == kMost) return run_together(lanes, std::make_index_sequence<kMost>());
  if constexpr (kMost > 1) run_lanes<kMost - 1>(lanes, count);
}

void begin_run(Lane& lane, const Run& run, const Codebook& codebook, const Bitstream& stream) {
  lane.hot.window = std::uint64_t{1} << (run.start.bit % 8);
  lane.next = stream.data() + run.start.bit / 8;
  lane.stream_end = stream.data() + stream.size();
  lane.coding = &codebook.first();
  lane.end = run.blocks + run.block_count;
  lane.dc = run.start.dc;
  lane.status = Status::kBusy;
  begin_block(lane.hot, lane, run.blocks);
}

bool decode_all(std::span<const Run> runs, const Codebook& codebook, const Bitstream& stream) {
  Lane lanes[kLanes];
  for (Lane& lane : lanes) lane.status = Status::kDone;
  auto run = runs.begin();
  for (std::size_t busy = kLanes;; run_lanes(lanes, busy)) {
    for (std::size_t lane = busy; lane-- > 0;) {
      if (lanes[lane].status == Status::kDone && run != runs.end())
        begin_run(lanes[lane], *run++, codebook, stream);
      if (lanes[lane].status == Status::kFailed) return false;
      if (lanes[lane].status == Status::kDone) lanes[lane] = lanes[--busy];
    }
    if (busy == 0) return true;
  }
}

}  // namespace feedline::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::jpeg {

HWY_EXPORT(decode_all);

bool decode_runs(std::span<const Run> runs, const Codebook& codebook, const Bitstream& stream) {
  return HWY_DYNAMIC_DISPATCH(decode_all)(runs, codebook, stream);
}

}  // namespace feedline::jpeg
#endif
