// A mask file's class numbers, however its tool saved them.
#pragma once

#include "codecs/codecs.h"
#include "feedline/ops/decode.h"

namespace feedline {

/// Sets `into` to uint8, uint16 or int32 of shape (height, width), not turned upright. Without
/// options they are a palette's indices, unscaled greys, or the alpha of a file that has its shape
/// there alone. Throws DataError, which names the option that reads the file. `into` must not hold
/// `file`.
void decode_mask(Bytes file, const DecodeOptions& options, DecodeMemory& memory, Value& into);

enum class MaskShape : std::uint8_t {
  kInColours,
  kInAlpha,  ///< All of its pixels have one colour, and some are transparent.
  kEither,   ///< It has one colour, and an alpha channel that is opaque.
};
MaskShape find_shape(Bytes file, DecodeMemory& memory);

}  // namespace feedline
