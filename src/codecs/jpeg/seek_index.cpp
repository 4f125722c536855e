#include "codecs/jpeg/seek_index.h"

#include <algorithm>
#include <cstring>

#include "core/arithmetic.h"
#include "core/index_store.h"

namespace feedline::jpeg {
namespace {

constexpr std::size_t kCheckpointBytes = 7;
constexpr unsigned kDistanceBits = 23;
constexpr unsigned kDcBits = 11;
constexpr std::size_t kPercentOfFile = 3;

}  // namespace

std::optional<int> SeekIndex::stored_spacing(const Frame& frame) {
  const std::size_t budget = frame.file.size() * kPercentOfFile / 100;
  if (budget < IndexStore::kOverheadBytes) return std::nullopt;
  const Size mcus = frame.mcus();
  const auto per_row =
      static_cast<int>((budget - IndexStore::kOverheadBytes) / kCheckpointBytes / mcus.height);
  if (per_row == 0) return std::nullopt;
  return std::max(divide_up(mcus.width, per_row), kLeastSpacing);
}

void SeekIndex::reset(const Frame& frame, int spacing) {
  spacing_ = spacing;
  per_row_ = divide_up(frame.mcus().width, spacing);
  checkpoints_.resize(static_cast<std::size_t>(frame.mcus().height) * per_row_);
}

std::size_t SeekIndex::byte_count() const {
  return checkpoints_.size() * kCheckpointBytes;
}

bool SeekIndex::serialize(std::span<std::uint8_t> bytes) const {
  std::uint64_t previous = 0;
  for (const Checkpoint& checkpoint : checkpoints_) {
    std::uint64_t packed = checkpoint.bit - std::exchange(previous, checkpoint.bit);
    if (packed >> kDistanceBits != 0) return false;
    for (unsigned component = 0; component < kMaxComponents; ++component) {
      const auto biased =
          static_cast<std::uint64_t>(checkpoint.dc[component] + std::int64_t{kDcLimit});
      packed |= biased << (kDistanceBits + component * kDcBits);
    }
    std::memcpy(bytes.data(), &packed, kCheckpointBytes);
    bytes = bytes.subspan(kCheckpointBytes);
  }
  return true;
}

bool SeekIndex::parse(Bytes bytes, const Bitstream& stream) {
  if (bytes.size() != byte_count()) return false;
  std::uint64_t bit = 0;
  for (Checkpoint& checkpoint : checkpoints_) {
    std::uint64_t packed = 0;
    for (std::size_t byte = 0; byte < kCheckpointBytes; ++byte)
      packed |= std::uint64_t{bytes[byte]} << (8 * byte);
    bytes = bytes.subspan(kCheckpointBytes);
    checkpoint.bit = bit += packed % (1U << kDistanceBits);
    packed >>= kDistanceBits;
    for (std::int16_t& dc : checkpoint.dc) {
      dc = static_cast<std::int16_t>(static_cast<int>(packed % (1U << kDcBits)) - kDcLimit);
      packed >>= kDcBits;
    }
  }
  return bit <= 8 * std::uint64_t{stream.size()};
}

}  // namespace feedline::jpeg
