#include "codecs/ffmpeg_module.h"

#include <dlfcn.h>

#include "core/shared_library.h"
#include "core/text.h"
#include "feedline/version.h"

namespace feedline {
namespace {

const ffmpeg::Module& load_module() {
  void* library = dlopen("libfeedline_ffmpeg.so", RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "feedline_ffmpeg_module") : nullptr;
  const char* cause =
      entry == nullptr ? dlerror() : "it is of another release";  // NOLINT(concurrency-mt-unsafe)
  if (entry != nullptr) {
    const auto* module =
        reinterpret_cast<decltype(&feedline_ffmpeg_module)>(entry)(FEEDLINE_VERSION);
    if (module != nullptr) return *module;
  }
  throw MissingLibrary(concat(
      "this takes Feedline's FFmpeg module, which cannot be loaded (", cause,
      "). Install FFmpeg 5.1 or later, as with `sudo apt-get install pkgconf libavformat-dev "
      "libswscale-dev`. If that is not enough, then build Feedline from its source."));
}

}  // namespace

const ffmpeg::Module& ffmpeg_module() {
  static const ffmpeg::Module& module = load_module();
  return module;
}

}  // namespace feedline
