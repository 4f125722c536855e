#pragma once

#include <span>

#include "codecs/webp/frame_header.h"
#include "codecs/webp/macroblock.h"

namespace feedline::webp {

/// Smooths the edges of the blocks in a row's first macroblocks, which also changes the last three
/// lines above them. The rows above must have been filtered.
void filter_row(const FrameHeader& header, std::span<const Macroblock> macroblocks, int row,
                const YuvPlanes& planes);

}  // namespace feedline::webp
