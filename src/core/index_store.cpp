#include "core/index_store.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace feedline {

ContentKey content_key(std::span<const std::uint8_t> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

ContentKey key_of(std::string_view bytes) {
  return content_key({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
}

}  // namespace feedline
