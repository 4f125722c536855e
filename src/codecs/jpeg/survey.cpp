// The one serial walk through a scan, which notes the checkpoints and vouches for every block. It
// is bound by the latency from one symbol to the next, so the checks beside that chain are free.
#include <algorithm>
#include <cstdlib>
#include <optional>

#include "codecs/jpeg/block.h"
#include "codecs/jpeg/seek_index.h"
#include "codecs/jpeg/stride_table.h"
#include "kernels/simd.h"

// Nothing here is a vector, but each target brings its shift instructions.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/survey.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::jpeg::HWY_NAMESPACE {

// A block of real pixels has a norm of at most 1024, plus the error of quantising. Below twice
// that, none of the 16-bit steps of libjpeg-turbo's IDCTs can overflow, so they and ours agree.
constexpr std::uint64_t kMostEnergy = std::uint64_t{2000} * 2000;

/// What walking one component's blocks needs.
struct Guide {
  /// Both are indexed by the count of coefficients accounted for.
  std::array<std::int32_t, kBlockLength + 1> quantizers = {};
  std::array<std::int32_t, kBlockLength + 1> largest_so_far = {};
  const StrideTable* strides = nullptr;
};

/// Its refill loads from an address that does not depend on the latest symbols.
class SerialReader {
 public:
  explicit SerialReader(const std::uint8_t* data) : data_(data), next_(data) {}

  HWY_INLINE void refill() {
    window_ |= load_bits(next_) >> held_;
    next_ += (63 - held_) / 8;
    held_ |= 56U;
  }
  std::uint64_t window() const { return window_; }
  HWY_INLINE void skip(unsigned bits) {
    window_ <<= bits;
    held_ -= bits;
  }
  std::uint64_t position() const { return 8 * (next_ - data_) - held_; }

 private:
  const std::uint8_t* data_;
  const std::uint8_t* next_;
  std::uint64_t window_ = 0;
  unsigned held_ = 0;
};

HWY_INLINE std::uint64_t square(std::int64_t x) {
  return x * x;
}

/// From `count` coefficients to the block's end, symbol by symbol. False for an invalid one.
HWY_INLINE bool step_to_end(SerialReader& reader, const HuffmanTable& table, const Guide& guide,
                            std::size_t count, std::uint64_t& energy) {
  while (count < kBlockLength) {
    reader.refill();
    const Symbol symbol = table.decode(reader.window());
    reader.skip(symbol.bits);
    if (symbol.advance == HuffmanTable::kToEnd) return true;
    count += symbol.advance;
    if (symbol.bits == 0 || count > kBlockLength) return false;
    energy += square(std::int64_t{symbol.value} * guide.quantizers[count]);
  }
  return true;
}

/// As step_to_end() from the first AC coefficient on, but faster, and it overstates the energy.
HWY_INLINE bool stride_to_end(SerialReader& reader, const HuffmanTable& table, const Guide& guide,
                              std::uint64_t& energy) {
  std::size_t count = 1;
  StrideTable::Stride stride = {};
  const auto take = [&](std::size_t advance) {
    reader.skip(stride.bits);
    count += advance;
    energy += square(std::int64_t{stride.magnitude} * guide.largest_so_far[count]);
  };
  const auto take_within_block = [&] {
    stride = guide.strides->look_up(reader.window());
    if (count + stride.advance >= kBlockLength) return false;
    take(stride.advance);
    return true;
  };
  while (true) {
    reader.refill();
    // NOLINTNEXTLINE(misc-redundant-expression): three fit a refill.
    if (take_within_block() && take_within_block() && take_within_block()) continue;
    const std::size_t before_end = std::size_t{stride.advance} - HuffmanTable::kToEnd;
    if (HWY_LIKELY(before_end < kBlockLength - count)) {
      take(before_end);
      return true;
    }
    if (stride.bits != 0) break;  // The block may be full in the middle of this stride.
    reader.refill();
    const Symbol rare = table.decode(reader.window());
    if (rare.bits == 0 || count + rare.advance >= kBlockLength) break;
    stride = {static_cast<std::uint8_t>(rare.bits), 0,
              static_cast<std::uint16_t>(std::abs(rare.value))};
    take(rare.advance);
  }
  return step_to_end(reader, table, guide, count, energy);
}

HWY_INLINE bool survey_block(SerialReader& reader, const BlockCoding& coding, const Guide& guide,
                             std::int16_t& dc) {
  reader.refill();
  const Symbol difference = coding.dc->decode(reader.window());
  reader.skip(difference.bits);
  dc = static_cast<std::int16_t>(dc + difference.value);
  if (difference.bits == 0 || dc < -SeekIndex::kDcLimit || dc >= SeekIndex::kDcLimit) return false;

  SerialReader again = reader;
  const std::uint64_t dc_energy = square(std::int64_t{dc} * guide.quantizers[1]);
  std::uint64_t energy = dc_energy;
  if (!stride_to_end(reader, *coding.ac, guide, energy)) return false;
  if (HWY_LIKELY(energy <= kMostEnergy)) return true;
  energy = dc_energy;
  return step_to_end(again, *coding.ac, guide, 1, energy) && energy <= kMostEnergy;
}

bool survey(const Frame& frame, const Codebook& codebook, const Bitstream& stream, int spacing,
            Checkpoint* checkpoints) {
  std::array<Guide, kMaxComponents> guides;
  std::array<std::optional<StrideTable>, kMaxComponents> strides;
  for (int component = 0; component < frame.components; ++component) {
    Guide& guide = guides[component];
    for (int count = 1; count <= kBlockLength; ++count) {
      guide.quantizers[count] = frame.component[component].quantizers[kZigzag[count - 1]];
      guide.largest_so_far[count] =
          std::max(guide.quantizers[count], guide.largest_so_far[count - 1]);
    }
    const bool shared = component > 0 && &codebook.ac(component) == &codebook.ac(component - 1);
    guide.strides = shared ? guides[component - 1].strides
                           : &strides[component].emplace(codebook.ac(component));
  }

  SerialReader reader(stream.data());
  std::array<std::int16_t, kMaxComponents> dc = {};
  const std::uint64_t end = 8 * std::uint64_t{stream.size()};
  const Size mcus = frame.mcus();
  std::size_t interval = 0;
  int to_restart = frame.restart_interval > 0 ? frame.restart_interval : -1;
  for (int row = 0; row < mcus.height; ++row) {
    for (int column = 0, next_checkpoint = 0; column < mcus.width; ++column, --to_restart) {
      if (to_restart == 0) {
        reader.refill();
        reader.skip(-reader.position() % 8);
        if (reader.position() != stream.interval_start(++interval)) return false;
        dc = {};
        to_restart = frame.restart_interval;
      }
      if (column == next_checkpoint) {
        *checkpoints++ = {reader.position(), dc};
        next_checkpoint += spacing;
      }
      const BlockCoding* coding = &codebook.first();
      do {
        const int component = coding->component;
        if (!survey_block(reader, *coding, guides[component], dc[component]) ||
            reader.position() > end) {
          return false;
        }
        coding = coding->next;
      } while (coding != &codebook.first());
    }
  }
  // Damage often leaves a decoder out of step, so that it finishes early. Some cameras add zeros.
  const std::size_t past = std::min<std::size_t>(reader.position() / 8 + 8, stream.size());
  return std::all_of(stream.data() + past, stream.data() + stream.size(),
                     [](std::uint8_t byte) { return byte == 0; });
}

}  // namespace feedline::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::jpeg {

HWY_EXPORT(survey);

bool SeekIndex::build(const Frame& frame, const Codebook& codebook, const Bitstream& stream) {
  return HWY_DYNAMIC_DISPATCH(survey)(frame, codebook, stream, spacing_, checkpoints_.data());
}

}  // namespace feedline::jpeg
#endif
