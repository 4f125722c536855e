#include "codecs/webp/frame_header.h"

#include <algorithm>

namespace feedline::webp {
namespace {

/// One number for each segment, which replaces the frame's own or is added to it.
struct SegmentValues {
  std::array<int, 4> values = {};
  bool are_absolute = false;

  int resolve(std::size_t segment, int of_frame) const {
    return values[segment] + (are_absolute ? 0 : of_frame);
  }
};

void read_segmentation(FrameHeader& header, SegmentValues& quantizers, SegmentValues& levels) {
  BoolDecoder& bits = header.modes;
  if (!bits.bit()) return;
  const bool has_map = bits.bit();
  const bool has_values = bits.bit();
  // Without values, libwebp takes them for absolute zeros.
  quantizers.are_absolute = levels.are_absolute = !has_values || bits.bit();
  if (has_values) {
    for (int& value : quantizers.values) value = bits.optional_signed(7);
    for (int& value : levels.values) value = bits.optional_signed(6);
  }
  if (!has_map) return;
  for (std::uint8_t& probability : header.segment_probabilities.emplace()) {
    probability = bits.bit() ? bits.number(8) : 255;
  }
}

FilterLimits filter_limits(int level, int sharpness) {
  if (level <= 0) return {};
  level = std::min(level, 63);
  const int sharpened = std::min(level >> (sharpness > 4 ? 2 : 1), 9 - sharpness);
  const int interior = sharpness > 0 ? std::max(sharpened, 1) : level;
  return {static_cast<std::uint8_t>(2 * level + interior), static_cast<std::uint8_t>(interior),
          static_cast<std::uint8_t>(int{level >= 15} + int{level >= 40})};
}

/// False for the simple filter.
bool read_filters(FrameHeader& header, const SegmentValues& levels) {
  BoolDecoder& bits = header.modes;
  const bool is_simple = bits.bit();
  const int frame_level = bits.number(6);
  const int sharpness = bits.number(3);
  // Four by reference frame, then four by mode. A still image uses the first of each.
  std::array<int, 8> changes = {};
  const bool has_changes = bits.bit();
  if (has_changes && bits.bit()) {
    for (int& change : changes) change = bits.optional_signed(6);
  }
  if (frame_level == 0) return true;
  for (std::size_t segment = 0; segment < header.segments.size(); ++segment) {
    const int level = levels.resolve(segment, frame_level) + changes[0];
    header.segments[segment].filters = {filter_limits(level, sharpness),
                                        filter_limits(level + changes[4], sharpness)};
  }
  return !is_simple;
}

/// `rest` holds the sizes of all partitions but the last, and then the partitions.
void find_token_partitions(FrameHeader& header, Bytes rest) {
  header.token_partitions = 1 << header.modes.number(2);
  const int last = header.token_partitions - 1;
  std::uint64_t start = 3 * last;
  for (int partition = 0; partition < last; ++partition) {
    const std::uint64_t size = ByteReader{rest, std::endian::little}.number(3 * partition, 3);
    header.tokens[partition] = BoolDecoder(slice(rest, start, size));
    start += size;
  }
  header.tokens[last] = BoolDecoder(slice(rest, start));
}

void read_quantizers(FrameHeader& header, const SegmentValues& quantizers) {
  const int frame_index = header.modes.number(7);
  std::array<int, 5> changes = {};
  for (int& change : changes) change = header.modes.optional_signed(4);
  for (std::size_t at = 0; at < header.segments.size(); ++at) {
    const auto step = [&](const auto& steps, int change) -> int {
      return steps[std::clamp(quantizers.resolve(at, frame_index) + change, 0, 127)];
    };
    const auto pair = [](int dc, int ac) {
      return QuantizerSteps{static_cast<std::int16_t>(dc), static_cast<std::int16_t>(ac)};
    };
    Segment& segment = header.segments[at];
    segment.luma = pair(step(kDcSteps, changes[0]), step(kAcSteps, 0));
    segment.luma_dcs =
        pair(2 * step(kDcSteps, changes[1]), std::max(step(kAcSteps, changes[2]) * 155 / 100, 8));
    segment.chroma = pair(std::min(step(kDcSteps, changes[3]), 132), step(kAcSteps, changes[4]));
  }
}

}  // namespace

std::optional<FrameHeader> read_frame_header(Bytes frame) {
  constexpr std::size_t kPlainBytes = 10;
  const ByteReader plain = {frame, std::endian::little};
  const std::uint64_t tag = plain.number(0, 3);
  const std::uint64_t modes_bytes = tag >> 5U;
  // A key frame that is shown, in one of the four known versions.
  if ((tag & 0b11001U) != 0b10000U || !has_at(frame, 3, "\x9d\x01\x2a")) return std::nullopt;

  FrameHeader header;
  header.size = Size(plain.u16(8) & 0x3FFFU, plain.u16(6) & 0x3FFFU);
  header.modes = BoolDecoder(slice(frame, kPlainBytes, modes_bytes));
  BoolDecoder& bits = header.modes;
  bits.number(2);  // The colour space and the need to clamp, which libwebp ignores.
  SegmentValues quantizers;
  SegmentValues filter_levels;
  read_segmentation(header, quantizers, filter_levels);
  if (!read_filters(header, filter_levels)) return std::nullopt;
  find_token_partitions(header, slice(frame, kPlainBytes + modes_bytes));
  read_quantizers(header, quantizers);
  bits.bit();  // Whether later frames keep the probabilities.
  for (std::size_t at = 0; at < kKeepProbabilities.size(); ++at) {
    if (bits.bit(kKeepProbabilities[at])) header.token_probabilities[at] = bits.number(8);
  }
  if (bits.bit()) header.skip_probability = bits.number(8);
  if (!bits.is_sound() || !header.tokens[header.token_partitions - 1].is_sound()) {
    return std::nullopt;
  }
  return header;
}

}  // namespace feedline::webp
