#pragma once

#include "codecs/bytes.h"
#include "core/index_store.h"

namespace feedline::jpeg {

/// XXH3's 128 bits.
ContentKey content_key(Bytes file);

}  // namespace feedline::jpeg
