#pragma once

#include <deque>
#include <optional>
#include <string_view>

#include "feedline/view.h"
#include "io/cache_table.h"

namespace feedline {

/// The sizes of images in a cache folder: `image-sizes-v1/0` to `3`. Threads and processes share
/// it. Whatever goes wrong with its files, the only result is a miss.
class SizeCache {
 public:
  explicit SizeCache(const CacheFolder& folder);

  /// `identity` is any bytes that tell this image from every other. Only its hash is stored.
  std::optional<Size> find(std::string_view identity);
  void insert(std::string_view identity, Size size);

 private:
  std::deque<CacheTable> tables_;  // None if there is nowhere to keep them.
};

}  // namespace feedline
