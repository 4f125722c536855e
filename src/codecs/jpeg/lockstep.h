#pragma once

#include <span>

#include "codecs/jpeg/bitstream.h"
#include "codecs/jpeg/codebook.h"

namespace feedline::jpeg {

/// A decoder on its way through some consecutive MCUs, with no restart among them.
struct Lane {
  /// With more at once, x86-64 runs out of registers.
  static constexpr std::size_t kMost = 4;
  /// It notices its end only now and then, and may write to this many blocks past it.
  static constexpr std::size_t kSpareBlocks = 2;

  Lane() = default;
  /// `blocks` are all zeros. They get the DC differences, and not their sums.
  Lane(const Codebook& codebook, const Bitstream& stream, std::uint64_t bit,
       std::span<Block> blocks)
      : window(std::uint64_t{1} << (bit % 8)),
        state(codebook.start()),
        block(blocks.data()),
        next(stream.data() + bit / 8),
        end(blocks.data() + blocks.size()) {}

  bool is_done() const { return block >= end; }

  /// The next bits, then a 1, then a zero for each bit that was used since `next`.
  std::uint64_t window = 0;
  const State* state = nullptr;
  Block* block = nullptr;
  const std::uint8_t* next = nullptr;
  const Block* end = nullptr;
};

/// Runs the lanes at once on this one thread, until one is done. False if one meets an invalid code
/// or leaves the stream, which a surveyed file with its own index never makes it do.
bool run_lanes(std::span<Lane> lanes, const Codebook& codebook, const Bitstream& stream);

}  // namespace feedline::jpeg
