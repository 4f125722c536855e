// The module's entry point.
#include <string_view>

#include "feedline/version.h"
#include "ffmpeg/libav.h"
#include "ffmpeg/module.h"
#include "ffmpeg/sound.h"
#include "ffmpeg/video.h"

namespace feedline::ffmpeg {
namespace {

class LibavModule final : public Module {
 public:
  LibavModule() { av_log_set_level(AV_LOG_QUIET); }  // Faults reach the user as errors.

  unsigned version() const override { return avformat_version(); }
  VideoTrack describe_video(const MediaFile& file) const override {
    return describe_video_stream(file);
  }
  VideoTrack scan_video(const MediaFile& file,
                        const std::function<void(const ScannedPacket&)>& visit) const override {
    return scan_video_stream(file, visit);
  }
  std::unique_ptr<VideoDecoder> make_video_decoder() const override { return new_video_decoder(); }
  std::unique_ptr<SoundDecoder> open_sound(const MediaFile& file) const override {
    return open_sound_stream(file);
  }
};

}  // namespace
}  // namespace feedline::ffmpeg

[[gnu::visibility("default")]] const feedline::ffmpeg::Module* feedline_ffmpeg_module(
    const char* release) {
  // It is never destroyed, since workers may still run while the process exits.
  static const auto* const module = new feedline::ffmpeg::LibavModule();
  return std::string_view(release) == feedline::kVersion ? module : nullptr;
}
