#pragma once

#include "core/media_file.h"

namespace feedline {

/// Throws DataError if a Matroska, WebM or AVI file is shorter than its header says. FFmpeg would
/// take it for a shorter one. A file that was written to a pipe says nothing, and passes.
void check_declared_size(const MediaFile& file);

}  // namespace feedline
