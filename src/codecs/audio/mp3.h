#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "codecs/audio/file_cursor.h"
#include "core/sound_decoder.h"

namespace feedline {

/// Where the first run of MPEG audio frames begins, if one does soon after `start`.
std::optional<std::int64_t> find_mp3_frames(FileCursor& file, std::int64_t start);

std::unique_ptr<SoundDecoder> open_mp3(FileCursor file, std::int64_t first_frame);

}  // namespace feedline
