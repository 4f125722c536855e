// What the library asks of FFmpeg. This folder is built apart, as a module that is loaded on first
// use, since FFmpeg changes its ABI at each release and a distribution's build links GPL code.
//
// The module calls nothing in the library. It throws std::runtime_error for a bad file, and passes
// on whatever a read throws.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/media_file.h"
#include "core/sound_decoder.h"
#include "core/video_frame.h"

namespace feedline::ffmpeg {

/// All that a decoder must know of a stream, and that the container says of its pictures.
struct VideoTrack {
  std::string codec;  ///< FFmpeg's name for it.
  std::string extradata;
  struct Numbers {
    std::int32_t tag;
    std::int32_t width;
    std::int32_t height;
    std::int32_t bits_per_sample;
    std::int32_t pixel_format;
    std::int32_t color_space;
    std::int32_t color_range;
    /// A time stamp counts units of this fraction of a second.
    std::int32_t tick_numerator;
    std::int32_t tick_denominator;
    /// Whether each packet that is not hidden is sure to give one frame.
    std::int32_t has_frame_per_packet;
    /// A stored (x, y) is shown at (d[0] x + d[2] y, d[1] x + d[3] y), up to a scale.
    std::array<std::int32_t, 4> display;
  } numbers = {};
};

/// One packet of a stream, as the container lists it.
struct ScannedPacket {
  std::optional<std::int64_t> pts;
  std::optional<std::int64_t> dts;
  std::size_t size;
  /// Where its bytes lie in the file. If they do not lie there in one piece, `bytes` lends them.
  std::optional<std::int64_t> offset;
  std::span<const std::byte> bytes;
  bool is_key;
  bool is_hidden;  ///< Other frames may need it, but a player does not show it.
};

/// Decodes on the caller's thread.
class VideoDecoder {
 public:
  enum class Result : std::uint8_t { kFrame, kNeedsPacket, kEnded, kDamaged };

  virtual ~VideoDecoder() = default;

  /// Starts afresh, for any key frame of this track. Of earlier work it keeps only memory.
  virtual void open(const VideoTrack& track, std::int64_t most_pixels) = 0;
  /// Call it after kNeedsPacket. The packet's frame will have the `tag`. Unless it `is_wanted`, it
  /// may be skipped if no other frame refers to it. Returns false if the packet is damaged.
  virtual bool send(std::span<const std::byte> packet, std::int64_t tag, bool is_key,
                    bool is_wanted) = 0;
  /// In place of send(): asks for the frames that are still held back.
  virtual void drain() = 0;
  /// Frames come in the order in which they are shown.
  virtual Result receive(VideoFrame& frame) = 0;
};

class Module {
 public:
  virtual ~Module() = default;

  /// It changes whenever scan_video() might give other results.
  virtual unsigned version() const = 0;

  /// The main video stream, as the container's header has it.
  virtual VideoTrack describe_video(const MediaFile& file) const = 0;
  /// Calls `visit` for each packet of the main video stream, in the order of decoding. Of an MP4
  /// file it reads only the tables.
  virtual VideoTrack scan_video(const MediaFile& file,
                                const std::function<void(const ScannedPacket&)>& visit) const = 0;
  virtual std::unique_ptr<VideoDecoder> make_video_decoder() const = 0;

  /// The main sound stream; null if there is none. What `file` borrows must outlive it.
  virtual std::unique_ptr<SoundDecoder> open_sound(const MediaFile& file) const = 0;
};

}  // namespace feedline::ffmpeg

/// The module's one export. It returns null if the library is of another release.
extern "C" const feedline::ffmpeg::Module* feedline_ffmpeg_module(const char* release);
