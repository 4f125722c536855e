// MP3 goes straight to libmpg123, the library behind libsndfile's. That one guesses the length of a
// file without a Xing header, gives a seek too short a run-up, and lets the decoder print warnings.
#include "codecs/audio/mp3.h"

#include <sys/types.h>

#include <array>
#include <cstdio>
#include <new>
#include <span>
#include <utility>

#include "codecs/audio/library.h"

namespace feedline {
namespace {

/// The part of libmpg123's interface that is used.
struct Mpg123 {
  using Long = long;  // NOLINT(google-runtime-int): it is the library's type.
  using Read = ssize_t(void* user, void* into, std::size_t bytes);
  using Seek = off_t(void* user, off_t offset, int whence);
  static constexpr int kAddFlags = 2, kRemoveFlags = 13, kResyncLimit = 14, kPreframes = 16;
  static constexpr Long kQuiet = 0x20, kGapless = 0x40, kFloats = 0x400, kSkipId3 = 0x2000;
  static constexpr Long kAutoResample = 0x8000;
  static constexpr int kEncoderDelay = 5, kEncoderPadding = 6;
  static constexpr int kFloat32 = 0x200;

  Mpg123() { library.find<int()>("mpg123_init")(); }

  static const Mpg123& get() {
    static const Mpg123 loaded;
    return loaded;
  }

  static constexpr const char* kFiles[] = {"libmpg123.so.0"};
  SharedLibrary library{{"an MP3", "libmpg123", kFiles, "libmpg123-0", "mpg123"}};
  void* (*make)(const char*, int*) = library.find<void*(const char*, int*)>("mpg123_new");
  void (*destroy)(void*) = library.find<void(void*)>("mpg123_delete");
  int (*set)(void*, int, Long,
             double) = library.find<int(void*, int, Long, double)>("mpg123_param");
  int (*set_reader)(void*, Read*, Seek*, void (*)(void*)) =
      library.find<int(void*, Read*, Seek*, void (*)(void*))>("mpg123_replace_reader_handle");
  int (*open)(void*, void*) = library.find<int(void*, void*)>("mpg123_open_handle");
  int (*format)(void*, Long*, int*,
                int*) = library.find<int(void*, Long*, int*, int*)>("mpg123_getformat");
  int (*state)(void*, int, Long*,
               double*) = library.find<int(void*, int, Long*, double*)>("mpg123_getstate");
  int (*scan)(void*) = library.find<int(void*)>("mpg123_scan");
  off_t (*frames)(void*) = library.find<off_t(void*)>("mpg123_framelength");
  int (*frame_samples)(void*) = library.find<int(void*)>("mpg123_spf");
  off_t (*seek_frame)(void*, off_t,
                      int) = library.find<off_t(void*, off_t, int)>("mpg123_seek_frame");
  int (*read)(void*, void*, std::size_t, std::size_t*) =
      library.find<int(void*, void*, std::size_t, std::size_t*)>("mpg123_read");
};

/// The four bytes that begin a frame.
class Mp3Header {
 public:
  explicit Mp3Header(std::string_view bytes) : bits_(big_endian_number(bytes.substr(0, 4))) {}

  int layer() const { return 4 - field(17, 2); }
  bool is_mpeg1() const { return field(19, 2) == 3; }
  int checksum_bytes() const { return field(16, 1) == 0 ? 2 : 0; }
  /// In layer 3, these follow the checksum. They say where the frame's data is, and how it is
  /// coded.
  int side_bytes() const {
    const bool is_mono = field(6, 2) == 3;
    if (is_mpeg1()) return is_mono ? 17 : 32;
    return is_mono ? 9 : 17;
  }

  /// Zero if this is no header.
  std::int64_t frame_bytes() const {
    // In units of 8 kbit/s: MPEG-1's three layers, and then the later versions' first and others.
    static constexpr std::array<std::array<std::uint8_t, 16>, 5> kBitRates = {
        {{0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56},
         {0, 4, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48},
         {0, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40},
         {0, 4, 6, 7, 8, 10, 12, 14, 16, 18, 20, 22, 24, 28, 32},
         {0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 18, 20}}};
    static constexpr std::array kRates = {44100, 48000, 32000};
    const int version = field(19, 2);
    if (field(21, 11) != 0x7ff || version == 1 || layer() == 4 || field(10, 2) == 3) return 0;
    const int table = is_mpeg1() ? layer() - 1 : std::min(layer(), 2) + 2;
    const int bits_a_second = kBitRates[table][field(12, 4)] * 8000;
    if (bits_a_second == 0) return 0;
    const int rate = kRates[field(10, 2)] / (version == 0 ? 4 : 4 - version);
    if (layer() == 1) return std::int64_t{4} * (12 * bits_a_second / rate + field(9, 1));
    return (layer() == 3 && !is_mpeg1() ? 72 : 144) * bits_a_second / rate + field(9, 1);
  }

 private:
  int field(unsigned shift, unsigned bits) const {
    return static_cast<int>(bits_ >> shift & ((1U << bits) - 1));
  }

  std::uint64_t bits_;
};

struct FrameRun {
  std::size_t start = 0;
  std::size_t end = 0;  ///< It lies past the bytes if the last frame does.
};

/// The first frames that follow each other too well for chance.
std::optional<FrameRun> find_frame_run(std::string_view bytes) {
  for (std::size_t start = 0; (start = bytes.find('\xff', start)) < bytes.size(); ++start) {
    std::size_t end = start;
    int frames = 0;
    for (std::int64_t size = 0; end + 4 <= bytes.size(); end += size, ++frames) {
      size = Mp3Header(bytes.substr(end)).frame_bytes();
      if (size == 0) break;
    }
    if (frames >= 4 || (frames > 0 && start == 0 && end >= bytes.size()))
      return FrameRun{start, end};
  }
  return std::nullopt;
}

/// How many frames the Xing header promises; zero if there is none.
std::int64_t promised_frames(std::string_view frame) {
  const std::size_t at = 4 + Mp3Header(frame).side_bytes();
  if (frame.size() < at + 12) return 0;
  const std::string_view xing = frame.substr(at, 12);
  const bool has_count = (xing.starts_with("Xing") || xing.starts_with("Info")) && xing[7] % 2 != 0;
  return has_count ? static_cast<std::int64_t>(big_endian_number(xing.substr(8))) : 0;
}

constexpr std::int64_t kSearchedBytes = 1 << 14;

class Mp3Decoder final : public SoundDecoder {
 public:
  Mp3Decoder(FileCursor file, std::int64_t first_frame)
      : file_(std::move(file)),
        start_(first_frame),
        handle_(library_.make(nullptr, nullptr), library_.destroy) {
    void* handle = handle_.get();
    if (handle == nullptr) throw std::bad_alloc();
    const std::int64_t promised = promised_frames(file_.at(start_, 48));
    library_.set(handle, Mpg123::kAddFlags, Mpg123::kQuiet | Mpg123::kFloats | Mpg123::kSkipId3, 0);
    library_.set(handle, Mpg123::kRemoveFlags, Mpg123::kAutoResample | Mpg123::kGapless, 0);
    library_.set(handle, Mpg123::kResyncLimit, -1, 0);  // Any tag may follow the last frame.
    library_.set(handle, Mpg123::kPreframes, kFramesBeforeSeek, 0);
    library_.set_reader(handle, fetch, seek, nullptr);
    seek(this, 0, SEEK_SET);
    Mpg123::Long rate = 0;
    int encoding = 0;
    expect(library_.open(handle, this) == 0 &&
           library_.format(handle, &rate, &info_.channels, &encoding) == 0 &&
           encoding == Mpg123::kFloat32 && library_.scan(handle) == 0);

    // Some programs count the Xing header's own frame, and some do not.
    const std::string_view tail =
        file_.at(std::max(start_, file_.size() - kSearchedBytes), kSearchedBytes);
    if (find_frame_run(tail).value_or(FrameRun()).end > tail.size() ||
        library_.frames(handle) + 1 < promised) {
      throw DataError("it is cut short: its last frames are missing");
    }
    constexpr Mpg123::Long kDecoderDelay = 529;
    Mpg123::Long delay = -1;
    Mpg123::Long padding = 0;
    library_.state(handle, Mpg123::kEncoderDelay, &delay, nullptr);
    library_.state(handle, Mpg123::kEncoderPadding, &padding, nullptr);
    delay_ = delay < 0 ? 0 : delay + kDecoderDelay;
    const std::int64_t end = library_.frames(handle) * library_.frame_samples(handle) -
                             std::max<Mpg123::Long>(padding - kDecoderDelay, 0);
    info_ = {"MP3", static_cast<int>(rate), info_.channels, end - delay_};
  }

  void read(std::int64_t first, std::int64_t count, float* planes) override {
    // A frame may keep its data in earlier ones: in dozens, or in hundreds where MPEG-2's two
    // channels leave the least room. And the filter bank adds up its terms in an order that repeats
    // every 8 frames, so a run-up that starts at a multiple of 8 also has the same rounding.
    const bool is_crowded = info_.channels == 2 && info_.rate < 32000;
    const std::int64_t silent = is_crowded ? 256 : 32;
    const std::int64_t run_up = silent + 8;
    const std::int64_t frame_size = library_.frame_samples(handle_.get());
    std::int64_t frame = std::max<std::int64_t>((first + delay_) / frame_size - run_up, 0) / 8 * 8;
    if (frame > 0) {
      silences_ = true;
      expect(library_.seek_frame(handle_.get(), frame + kFramesBeforeSeek, SEEK_SET) >= 0);
      decode(silent * frame_size, 0, planes);
      silences_ = false;
      frame += kFramesBeforeSeek + silent;
    }
    decode(first + delay_ - frame * frame_size, count, planes);
  }

 private:
  static constexpr int kFramesBeforeSeek = 2;

  void decode(std::int64_t skipped, std::int64_t count, float* planes) {
    read_interleaved(info_.channels, skipped, count, planes, [&](float* into, auto size) {
      const std::size_t wanted = size * info_.channels * sizeof(float);
      std::size_t bytes = 0;
      library_.read(handle_.get(), into, wanted, &bytes);
      expect(bytes == wanted);
    });
  }

  static ssize_t fetch(void* user, void* into, std::size_t bytes) noexcept {
    Mp3Decoder& self = *static_cast<Mp3Decoder*>(user);
    const std::int64_t count = self.file_.read(into, static_cast<std::int64_t>(bytes));
    if (self.silences_) self.silence({static_cast<char*>(into), static_cast<std::size_t>(count)});
    return count;
  }

  /// After a seek, the library may give up on an MPEG-2 frame whose data it has not seen, and its
  /// filter bank then misses a turn. So such frames keep only the byte that locates their data.
  /// It reads a header, and then the rest of that frame.
  void silence(std::span<char> piece) {
    const std::int64_t side_end = header_.checksum_bytes() + header_.side_bytes();
    if (header_.layer() == 3 && !header_.is_mpeg1() && std::ssize(piece) >= side_end &&
        std::ssize(piece) == header_.frame_bytes() - 4) {
      std::fill(piece.begin() + header_.checksum_bytes() + 1, piece.begin() + side_end, 0);
    }
    header_ = Mp3Header({piece.data(), piece.size() == 4 ? piece.size() : 0});
  }

  static off_t seek(void* user, off_t offset, int whence) noexcept {
    Mp3Decoder& self = *static_cast<Mp3Decoder*>(user);
    const std::int64_t at =
        self.file_.seek(offset + (whence == SEEK_SET ? self.start_ : 0), whence);
    return at < 0 ? at : at - self.start_;
  }

  void expect(bool is_sound) const {
    file_.check();
    if (!is_sound) throw DataError("its MP3 data is damaged, or changes its format midway");
  }

  const Mpg123& library_ = Mpg123::get();
  FileCursor file_;
  const std::int64_t start_;
  std::int64_t delay_ = 0;  // The encoder's and the decoder's, if the file states the first.
  bool silences_ = false;
  Mp3Header header_{""};  // The last piece that was silenced, if it was one.
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace

std::optional<std::int64_t> find_mp3_frames(FileCursor& file, std::int64_t start) {
  const std::optional<FrameRun> run = find_frame_run(file.at(start, kSearchedBytes));
  return run ? std::optional(start + static_cast<std::int64_t>(run->start)) : std::nullopt;
}

std::unique_ptr<SoundDecoder> open_mp3(FileCursor file, std::int64_t first_frame) {
  return std::make_unique<Mp3Decoder>(std::move(file), first_frame);
}

}  // namespace feedline
