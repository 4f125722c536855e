// What the decoders that call a C library have in common. Those libraries are loaded on first use,
// so that only those who read their formats need them, and their licence stays out of the wheel.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/text.h"
#include "feedline/detail/waiting.h"
#include "feedline/error.h"

namespace feedline {

/// It is never unloaded. What cannot be found is a ConfigError that names Debian's `package`.
class SoundLibrary {
 public:
  SoundLibrary(const char* file, const char* package)
      : handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)), file_(file), package_(package) {
    if (handle_ == nullptr) refuse();
  }

  template <typename Signature>
  Signature* find(const char* name) const {
    void* function = dlsym(handle_, name);
    if (function == nullptr) refuse();
    return reinterpret_cast<Signature*>(function);
  }

 private:
  [[noreturn]] void refuse() const {
    const char* cause = dlerror();  // NOLINT(concurrency-mt-unsafe): each thread has its own.
    throw ConfigError(concat("sound in this format takes ", file_, ", which cannot be loaded (",
                             cause != nullptr ? cause : "it is too old",
                             "). Install it, as with `sudo apt-get install ", package_, "`."));
  }

  void* handle_;
  const char* file_;
  const char* package_;
};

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
