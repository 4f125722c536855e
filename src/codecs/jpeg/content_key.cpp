#include "codecs/jpeg/content_key.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace feedline::jpeg {

ContentKey content_key(Bytes file) {
  const XXH128_hash_t hash = XXH3_128bits(file.data(), file.size());
  return {hash.low64, hash.high64};
}

}  // namespace feedline::jpeg
