#pragma once

#include <cstdint>
#include <memory>

#include "codecs/audio/file_cursor.h"
#include "core/sound_decoder.h"

namespace feedline {

/// `start` is the offset of "fLaC". Null if a sample has more than 24 bits.
std::unique_ptr<SoundDecoder> open_flac(FileCursor file, std::int64_t start);

}  // namespace feedline
