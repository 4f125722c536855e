#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/media_file.h"
#include "ffmpeg/module.h"

namespace feedline {

/// Where each frame of a video lies, when it is shown, and where its decoding can start. Frame n is
/// the n-th that a player shows.
struct VideoIndex {
  struct Packet {
    std::int64_t offset;  ///< In the file, or in `copied`.
    std::int64_t order;   ///< Of two packets near each other, the lesser is shown first.
    std::uint32_t size;
    std::int32_t frame;  ///< kNoFrame if it is not shown.
    std::uint32_t is_key;
    std::uint32_t is_copied;
  };
  static constexpr std::int32_t kNoFrame = -1;

  /// Reads the container, and decodes the video too if only that tells the frames' order. Throws
  /// DataError, or what the module does.
  static VideoIndex build(const MediaFile& file);

  std::vector<std::uint8_t> to_bytes() const;
  /// Returns nothing unless these are a sound index of a file of this size.
  static std::optional<VideoIndex> from_bytes(std::span<const std::uint8_t> bytes,
                                              std::int64_t file_size);

  /// The last key packet at or before `from` that is not shown after `frame`; else the first
  /// packet.
  std::int32_t key_packet(std::int32_t frame, std::int32_t from) const;

  ffmpeg::VideoTrack track;
  std::vector<Packet> packets;  ///< In the order of decoding.
  std::vector<double> times;    ///< Of each frame, in seconds. There is at least one.
  std::string copied;           ///< The packets that do not lie in the file in one piece.
  std::vector<std::int32_t> packet_of_frame;
  std::vector<std::int32_t> key_frames;
};

/// Gives a video's packets, with one read for many of those that follow each other.
class PacketReader {
 public:
  /// Both must outlive it.
  PacketReader(const MediaFile& file, const VideoIndex& index) : file_(file), index_(index) {}

  /// It may read ahead as far as packet `last`. The result is valid until the next call.
  std::span<const std::byte> read(std::int32_t packet, std::int32_t last);

 private:
  const MediaFile& file_;
  const VideoIndex& index_;
  std::int64_t offset_ = 0;
  std::vector<std::byte> bytes_;
};

}  // namespace feedline
