#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "codecs/jpeg/bitstream.h"
#include "codecs/jpeg/codebook.h"
#include "codecs/jpeg/frame.h"
#include "codecs/jpeg/stride_machine.h"

namespace feedline::jpeg {

/// All that a decoder needs to start at an MCU.
struct Checkpoint {
  std::uint64_t bit = 0;                             ///< In the Bitstream.
  std::array<std::int16_t, kMaxComponents> dc = {};  ///< The predictors.

  bool operator==(const Checkpoint&) const = default;
};

/// What building an index works in. It is one object, so that one register addresses it all.
struct SurveyMemory {
  static constexpr std::size_t kScouts = 4;
  static constexpr std::uint32_t kTrailLength = 16384 + 64;

  StrideMachine machine;
  std::array<std::uint32_t, kScouts * kTrailLength + kMaxMcuBlocks + 1> trails;
};

/// A sequential scan has a checkpoint at every `spacing`-th MCU of each row, from its first on.
///
/// Its bytes are 7 for each checkpoint in turn, as a little-endian number: 23 bits of distance from
/// the checkpoint before, then 11 bits for each predictor plus 1024. The spacing is not stored,
/// since it follows from the file. A change to any of this needs a new version of the store.
class SeekIndex {
 public:
  static constexpr int kDcLimit = 1024;
  /// Closer checkpoints would save few blocks.
  static constexpr int kLeastSpacing = 4;

  /// The closest spacing that keeps a stored index within 3% of the file. Nothing if none does.
  static std::optional<int> stored_spacing(const Frame& frame);

  /// Sets the grid, and leaves the checkpoints to one of the next two.
  void reset(const Frame& frame, int spacing);
  /// Walks the whole scan. False if anything in it is not as an honest encoder would write it.
  bool build(const Frame& frame, const Codebook& codebook, const Bitstream& stream);
  /// False if `bytes` point outside the stream. Whatever else they hold, decoding stays in bounds.
  bool parse(Bytes bytes, const Bitstream& stream);

  std::size_t byte_count() const;
  /// False if a distance is too long for the format.
  bool serialize(std::span<std::uint8_t> bytes) const;

  void release_if_large() { feedline::release_if_large(checkpoints_); }

  int spacing() const { return spacing_; }
  /// `column` counts MCUs, and is a multiple of the spacing.
  const Checkpoint& at(int row, int column) const {
    return checkpoints_[static_cast<std::size_t>(row) * per_row_ + column / spacing_];
  }

 private:
  int spacing_ = 1;
  int per_row_ = 0;
  std::vector<Checkpoint> checkpoints_;
  std::unique_ptr<SurveyMemory> memory_;
};

}  // namespace feedline::jpeg
