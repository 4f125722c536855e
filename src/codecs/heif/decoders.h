#pragma once

#include <memory>

#include "codecs/heif/container.h"
#include "codecs/raster.h"

namespace feedline::heif {

/// These borrow `file`, and load their libraries only in start().
std::unique_ptr<Raster> open_avif(Bytes file, const Picture& picture);
std::unique_ptr<Raster> open_heic(Bytes file, const Picture& picture);

}  // namespace feedline::heif
