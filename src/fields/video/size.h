// The size of a video's frames, and which way up they are.
#pragma once

#include "codecs/ffmpeg_module.h"
#include "feedline/tensor.h"
#include "scene/coordinates.h"

namespace feedline {

/// Takes the quarter turn that is nearest to the track's display matrix.
Orientation orientation_of(const ffmpeg::VideoTrack& track);

/// Of frames whose shape ends in (height, width, channels).
Size frame_size(const Shape& shape);

/// As the container states it. It decodes nothing. Throws DataError, or what the module does.
Size stated_frame_size(const MediaFile& file, bool orients);

}  // namespace feedline
