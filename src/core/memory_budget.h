#pragma once

#include <cstdint>

#include "core/process.h"
#include "feedline/view.h"

namespace feedline {

/// A share of the process's memory budget, for as long as an image is worked on. Take it after
/// reading the header and before decoding, and drop it on the same thread.
///
/// An ordinary image costs nothing and takes no lock. A huge one waits its turn, in order of
/// arrival, until it fits or is alone. A thread that already holds a claim never waits.
class MemoryClaim {
 public:
  /// Images up to this size are ordinary.
  static constexpr std::int64_t kFreePixels = std::int64_t{1} << 24;
  /// What a pixel is taken to cost: a progressive JPEG's coefficients, or two stages of RGB.
  static constexpr std::int64_t kBytesPerPixel = 8;

  /// Throws StorageError if this thread's work is cancelled while it waits.
  explicit MemoryClaim(Size image);
  MemoryClaim(const MemoryClaim&) = delete;
  MemoryClaim& operator=(const MemoryClaim&) = delete;
  ~MemoryClaim();

 private:
  std::int64_t bytes_ = 0;
  ForkDetector origin_;
};

}  // namespace feedline
