#pragma once

#include <cstdint>
#include <vector>

#include "codecs/jpeg/frame.h"
#include "core/scratch.h"

namespace feedline::jpeg {

/// A scan's bits without byte stuffing and restart markers, so that decoders need not look for
/// them.
class Bitstream {
 public:
  /// Decoders check their place only between blocks. This is more than a block and a refill take.
  static constexpr std::size_t kPadding = 320;

  /// False unless the scan runs to an end-of-image marker, past exactly the restart markers due.
  bool load(const Frame& frame);

  /// kPadding zeros follow the last byte.
  const std::uint8_t* data() const { return data_; }
  std::size_t size() const { return size_; }
  /// The bit at which a restart interval starts.
  std::uint64_t interval_start(std::size_t interval) const {
    return 8 * std::uint64_t{interval_starts_[interval]};
  }

  void release_if_large() {
    memory_.release_if_large();
    feedline::release_if_large(interval_starts_);
  }

 private:
  Scratch<std::uint8_t> memory_;
  std::uint8_t* data_ = nullptr;
  std::size_t size_ = 0;
  std::vector<std::uint32_t> interval_starts_;
};

}  // namespace feedline::jpeg
