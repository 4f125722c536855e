#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/arithmetic.h"
#include "core/sample_limits.h"

namespace feedline {

template <typename T>
void release_if_large(std::vector<T>& items) {
  if (items.capacity() * sizeof(T) > kScratchKeptBytes) items = std::vector<T>();
}

/// Working memory that one thread reuses from sample to sample.
template <typename T>
class Scratch {
 public:
  /// At least `count` elements with unspecified values, starting on a cache line. It invalidates
  /// earlier results.
  T* take(std::size_t count) {
    const std::size_t needed = count + kCacheLine / sizeof(T);
    if (needed > items_.size()) {
      items_ = std::vector<T>();  // First, so that old and new are never held together.
      items_.resize(needed);
    }
    return data();
  }

  /// What take() last returned.
  T* data() {
    const std::size_t past_line = reinterpret_cast<std::uintptr_t>(items_.data()) % kCacheLine;
    return items_.data() + (kCacheLine - past_line) % kCacheLine / sizeof(T);
  }

  void release_if_large() { feedline::release_if_large(items_); }

 private:
  static constexpr std::size_t kCacheLine = 64;
  std::vector<T> items_;
};

}  // namespace feedline
