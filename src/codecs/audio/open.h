#pragma once

#include <memory>

#include "core/media_file.h"
#include "core/sound_decoder.h"

namespace feedline {

/// Chooses a decoder by the file's content. What `file` borrows must outlive it. This and the
/// decoder throw DataError for a bad file, and this throws ConfigError if a library is missing.
std::unique_ptr<SoundDecoder> open_sound(const MediaFile& file);

/// As open_sound(), for a video. Null if it has no sound.
std::unique_ptr<SoundDecoder> open_sound_track(const MediaFile& file);

}  // namespace feedline
