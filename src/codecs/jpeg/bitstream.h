#pragma once

#include <cstdint>
#include <vector>

#include "codecs/jpeg/frame.h"
#include "core/scratch.h"

namespace feedline::jpeg {

/// The bits of a file's scans without byte stuffing and restart markers, so that decoders need not
/// look for them.
class Bitstream {
 public:
  /// Decoders check their place only between blocks. This is more than a block and a refill take.
  static constexpr std::size_t kPadding = 320;
  /// Of a file, so that the position of any bit fits 31 bits.
  static constexpr std::size_t kMostBytes = (std::size_t{1} << 28U) - kPadding;

  /// Empties it, and makes room for all the scans of `file`.
  void reset(Bytes file);
  /// Adds the scan of `mcus` MCUs whose data `rest` starts with, and moves `rest` on to the marker
  /// after it. False unless there is one, past exactly the restart markers due.
  bool add_scan(Bytes& rest, int mcus, int restart_interval);

  /// kPadding zeros follow the last byte.
  const std::uint8_t* data() const { return data_; }
  std::size_t size() const { return size_; }
  std::size_t intervals() const { return interval_starts_.size() - 1; }
  /// The bit at which a restart interval starts. For one past the last, it is the stream's end.
  std::uint64_t interval_start(std::size_t interval) const {
    return 8 * std::uint64_t{interval_starts_[interval]};
  }

  /// Whether a scan whose last interval this is may end at `bit`. Damage often leaves a decoder out
  /// of step, so that it finishes early. Some cameras add zeros.
  bool is_spent(std::uint64_t bit, std::size_t interval) const;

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
