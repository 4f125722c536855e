#include "codecs/audio/sndfile.h"

#include <cmath>
#include <cstdio>
#include <utility>
#include <vector>

#include "codecs/audio/library.h"

namespace feedline {
namespace {

/// The part of libsndfile's interface that is used, which has not changed since version 1.0.12.
struct Sndfile {
  using Count = std::int64_t;
  struct Info {
    Count frames;
    int rate, channels, format, sections, is_seekable;
  };
  struct Callbacks {
    Count (*size)(void* user);
    Count (*seek)(Count offset, int whence, void* user);
    Count (*read)(void* into, Count bytes, void* user);
    Count (*write)(const void* from, Count bytes, void* user);
    Count (*tell)(void* user);
  };
  static constexpr int kToRead = 0x10;
  static constexpr int kCodecBits = 0xffff;
  static constexpr int kShort = 0x02, kFloat = 0x06, kDouble = 0x07, kVorbis = 0x60, kOpus = 0x64;

  static const Sndfile& get() {
    static const Sndfile loaded;
    return loaded;
  }

  using Open = void*(Callbacks*, int mode, Info*, void* user);
  static constexpr const char* kFiles[] = {"libsndfile.so.1"};
  SharedLibrary library{
      {"sound in this format", "libsndfile", kFiles, "libsndfile1", "libsndfile"}};
  Open* open = library.find<Open>("sf_open_virtual");
  int (*close)(void*) = library.find<int(void*)>("sf_close");
  Count (*seek)(void*, Count, int) = library.find<Count(void*, Count, int)>("sf_seek");
  Count (*read)(void*, float*, Count) = library.find<Count(void*, float*, Count)>("sf_readf_float");
  Count (*read_shorts)(void*, std::int16_t*,
                       Count) = library.find<Count(void*, std::int16_t*, Count)>("sf_readf_short");
};

class SndfileDecoder final : public SoundDecoder {
 public:
  SndfileDecoder(FileCursor file, const SoundContainer& container)
      : file_(std::move(file)), container_(container), handle_(nullptr, library_.close) {
    Sndfile::Callbacks callbacks = {
        .size = [](void* user) { return self(user).file_.size() - self(user).container_.start; },
        .seek = [](auto offset, int whence, void* user) { return self(user).seek(offset, whence); },
        .read = [](void* into, auto bytes, void* user) { return self(user).fetch(into, bytes); },
        .write = nullptr,
        .tell = [](void* user) { return self(user).seek(0, SEEK_CUR); }};
    seek(0, SEEK_SET);
    handle_.reset(library_.open(&callbacks, Sndfile::kToRead, &stated_, this));
    file_.check();
    // The library's own message is in a global, which another thread may have overwritten.
    if (!handle_) {
      throw DataError(concat("its ", container.format,
                             " header is damaged, or names a coding that libsndfile lacks"));
    }
    info_ = {container.format, stated_.rate, stated_.channels, stated_.frames};
  }

  void read(std::int64_t first, std::int64_t count, float* planes) override {
    const std::int64_t start = start_for(first);
    if (start > 0) expect(library_.seek(handle_.get(), start, SEEK_SET) == start);
    std::vector<std::int16_t> shorts;
    read_interleaved(info_.channels, first - start, count, planes, [&](float* into, auto size) {
      if (codec() != Sndfile::kShort)
        return expect(library_.read(handle_.get(), into, size) == size);
      // The library's own conversion takes longer than all else that is done to such a file.
      shorts.resize(size * info_.channels);
      expect(library_.read_shorts(handle_.get(), shorts.data(), size) == size);
      for (const std::int16_t number : shorts) *into++ = static_cast<float>(number) * 0x1p-15F;
    });
    if ((codec() == Sndfile::kFloat || codec() == Sndfile::kDouble) &&
        !std::all_of(planes, planes + count * info_.channels,
                     [](float sample) { return std::isfinite(sample); })) {
      throw DataError("it has samples that are NaN or infinite");
    }
  }

 private:
  static SndfileDecoder& self(void* user) { return *static_cast<SndfileDecoder*>(user); }

  int codec() const { return stated_.format & Sndfile::kCodecBits; }

  /// Where decoding must start, to give the right samples from `first` on.
  std::int64_t start_for(std::int64_t first) const {
    if (stated_.is_seekable == 0) return 0;
    if (codec() == Sndfile::kVorbis) {
      // The first block after a seek may be wrong, and a seek into the last page lands elsewhere.
      constexpr std::int64_t kTwoBlocks = 2 * std::int64_t{8192};
      const std::int64_t last_page = info_.length - container_.last_page_samples;
      return std::max<std::int64_t>(std::min(first, last_page) - kTwoBlocks, 0);
    }
    // Opus predicts from all that came before, and takes seconds to forget a wrong state.
    constexpr std::int64_t kOpusRunUpSeconds = 10;
    if (codec() != Sndfile::kOpus) return first;
    return std::max<std::int64_t>(first - kOpusRunUpSeconds * info_.rate, 0);
  }

  void expect(bool is_sound) const {
    file_.check();
    if (!is_sound) throw DataError(concat("its ", container_.format, " data is damaged"));
  }

  std::int64_t seek(std::int64_t offset, int whence) noexcept {
    if (whence == SEEK_SET && offset > file_.size()) offset = file_.size();
    const std::int64_t at =
        file_.seek(offset + (whence == SEEK_SET ? container_.start : 0), whence);
    return at < 0 ? at : at - container_.start;
  }

  /// Puts the true size in place of a placeholder.
  std::int64_t fetch(void* into, std::int64_t bytes) noexcept {
    const std::int64_t offset = file_.position();
    bytes = file_.read(into, bytes);
    if (!container_.placeholder) return bytes;
    const std::int64_t at = *container_.placeholder;
    const auto size = std::min<std::uint64_t>(file_.size() - at - 4, UINT32_MAX);
    for (std::int64_t n = std::max(offset, at); n < std::min(offset + bytes, at + 4); ++n) {
      static_cast<std::uint8_t*>(into)[n - offset] = size >> (8 * (n - at));
    }
    return bytes;
  }

  const Sndfile& library_ = Sndfile::get();
  FileCursor file_;
  const SoundContainer container_;
  Sndfile::Info stated_ = {};
  std::unique_ptr<void, int (*)(void*)> handle_;
};

}  // namespace

std::unique_ptr<SoundDecoder> open_with_sndfile(FileCursor file, const SoundContainer& container) {
  return std::make_unique<SndfileDecoder>(std::move(file), container);
}

}  // namespace feedline
