#pragma once

#include <memory>

#include "codecs/audio/containers.h"
#include "core/sound_decoder.h"

namespace feedline {

std::unique_ptr<SoundDecoder> open_with_sndfile(FileCursor file, const SoundContainer& container);

}  // namespace feedline
