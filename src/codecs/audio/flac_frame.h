// One frame of a FLAC file, as RFC 9639 describes it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace feedline {

/// What all the frames of a file have in common.
struct FlacStream {
  int rate = 0;
  int channels = 0;
  int bits = 0;           ///< Of a sample: at most 24.
  int largest_block = 0;  ///< The most samples of each channel that a frame has.
};

struct FlacFrame {
  std::int64_t first = 0;  ///< The number of its first sample.
  int samples = 0;         ///< Of each channel.
  std::size_t bytes = 0;
};

/// Decodes the frame that begins `bytes`, and puts each channel in turn into `samples`. Nothing if
/// no whole frame of this stream is there, or a checksum fails.
std::optional<FlacFrame> decode_flac_frame(const FlacStream& stream, std::string_view bytes,
                                           std::vector<std::int32_t>& samples);

}  // namespace feedline
