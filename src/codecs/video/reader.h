#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "codecs/video/index.h"
#include "core/index_store.h"

namespace feedline {

/// Decodes chosen frames of a video, and as few others as it can. Each frame is the one that
/// decoding from the start gives. One thread reuses it for file after file, and it goes on from
/// where it stopped if it is asked for later frames of the same one.
class VideoReader {
 public:
  using Visit = std::function<void(std::int32_t number, const VideoFrame& frame)>;

  /// `store` may be null. The result is valid until the next call. Throws as VideoIndex::build.
  const VideoIndex& open(const MediaFile& file, IndexStore* store);

  /// Calls `visit` once for each of `frames`, which are in order and distinct. `file` is the one
  /// that was opened. Throws DataError if they, or those that they refer to, are damaged.
  void read(const MediaFile& file, std::span<const std::int32_t> frames, const Visit& visit);

 private:
  /// Frames that one stretch of packets gives.
  struct Run {
    std::span<const std::int32_t> frames;
    std::int32_t first_packet;
    std::int32_t last_packet;
  };
  /// The decoder's place.
  struct Cursor {
    std::int32_t key_packet;
    std::int32_t next_packet;
    bool has_key_frame = false;
    std::int32_t last_frame = VideoIndex::kNoFrame;  // No frame up to this one will come again.
    std::deque<VideoFrame> held = {};                // Later ones, which came out early.
  };
  enum class Outcome : std::uint8_t { kDone, kFrameMissing, kDamaged };
  class Pass;

  Run first_run(std::span<const std::int32_t> frames) const;
  bool can_go_on_to(const Run& run) const;
  void read_run(PacketReader& packets, Run run, bool stays_open, const Visit& visit);
  Cursor start_at(std::int32_t packet);

  std::optional<ContentKey> key_;
  bool is_revisited_ = false;  // Whether the file is the one that was opened last time.
  VideoIndex index_;

  std::unique_ptr<ffmpeg::VideoDecoder> decoder_;
  std::optional<Cursor> cursor_;  // Absent if the decoder is drained, or its place unknown.
};

}  // namespace feedline
