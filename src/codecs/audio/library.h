// What the decoders that call a C library have in common.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/shared_library.h"
#include "core/text.h"
#include "feedline/detail/waiting.h"
#include "feedline/error.h"

namespace feedline {

/// Drops `skipped` samples of each channel, and puts the next `count` into `planes`. `decode(into,
/// count)` gives just that many, with the channels interleaved.
template <typename Decode>
void read_interleaved(int channels, std::int64_t skipped, std::int64_t count, float* planes,
                      const Decode& decode) {
  const std::int64_t most = (std::int64_t{1} << 14) / channels;
  std::vector<float> chunk(skipped > 0 || channels > 1 ? most * channels : 0);
  for (std::int64_t at = -skipped; at < count;) {
    detail::ContextScope::current().check_cancelled();
    const std::int64_t size = std::min(most, at < 0 ? -at : count - at);
    decode(at >= 0 && channels == 1 ? planes + at : chunk.data(), size);
    for (int channel = 0; at >= 0 && channels > 1 && channel < channels; ++channel) {
      float* plane = planes + channel * count + at;
      for (std::int64_t n = 0; n < size; ++n) plane[n] = chunk[n * channels + channel];
    }
    at += size;
  }
}

}  // namespace feedline
