#include "sources/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace feedline {

Digest& Digest::add(std::span<const std::byte> bytes) {
  return add(XXH64(bytes.data(), bytes.size(), 0));
}

}  // namespace feedline
