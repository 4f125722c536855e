#pragma once

#include <memory>

#include "core/media_file.h"
#include "core/sound_decoder.h"

namespace feedline::ffmpeg {

/// As Module::open_sound().
std::unique_ptr<SoundDecoder> open_sound_stream(const MediaFile& file);

}  // namespace feedline::ffmpeg
