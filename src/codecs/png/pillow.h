#pragma once

#include "codecs/bytes.h"

namespace feedline::png {

/// Throws DataError if Pillow may refuse the file, or read it otherwise, because of a chunk that
/// our decoder skips. It errs on the side of throwing. The file has a good header and an IEND.
void check_as_pillow(Bytes file);

}  // namespace feedline::png
