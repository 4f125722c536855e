// The parts of Module that are for video.
#pragma once

#include "ffmpeg/module.h"

namespace feedline::ffmpeg {

VideoTrack describe_video_stream(const MediaFile& file);
VideoTrack scan_video_stream(const MediaFile& file,
                             const std::function<void(const ScannedPacket&)>& visit);
std::unique_ptr<VideoDecoder> new_video_decoder();

}  // namespace feedline::ffmpeg
