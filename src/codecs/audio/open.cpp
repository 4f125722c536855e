#include "codecs/audio/open.h"

#include <stdexcept>
#include <utility>

#include "codecs/audio/containers.h"
#include "codecs/audio/flac.h"
#include "codecs/audio/mp3.h"
#include "codecs/audio/sndfile.h"
#include "codecs/declared_size.h"
#include "codecs/ffmpeg_module.h"
#include "core/file_formats.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

constexpr int kFastestRate = 1 << 22;
constexpr int kMostChannels = 256;
constexpr std::int64_t kLongestSound = std::int64_t{1} << 38;

/// The module knows nothing of the library's errors.
template <typename Call>
auto with_data_errors(const Call& call) try {
  return call();
} catch (const Error&) {
  throw;
} catch (const std::runtime_error& error) {
  throw DataError(error.what());
}

class ModuleSound final : public SoundDecoder {
 public:
  explicit ModuleSound(std::unique_ptr<SoundDecoder> inner) : inner_(std::move(inner)) {
    info_ = inner_->info();
  }

  void read(std::int64_t first, std::int64_t count, float* planes) override {
    with_data_errors([&] { inner_->read(first, count, planes); });
  }

 private:
  std::unique_ptr<SoundDecoder> inner_;
};

std::unique_ptr<SoundDecoder> if_possible(std::unique_ptr<SoundDecoder> decoder) {
  const auto& [format, rate, channels, length, start] = decoder->info();
  if (length <= 0) throw DataError("it has no samples");
  if (rate < 1 || rate > kFastestRate || channels < 1 || channels > kMostChannels ||
      length > kLongestSound) {
    throw DataError(concat("it is damaged: it claims ", channels, " channels of ", length,
                           " samples at ", rate, " Hz"));
  }
  return decoder;
}

bool is_for_ffmpeg(std::string_view head) {
  const bool is_adts = (big_endian_number(head.substr(0, 2)) & 0xfff6U) == 0xfff0U;
  const std::string_view box = head.substr(std::min<std::size_t>(4, head.size()), 4);
  for (const char* start : {"\x1a\x45\xdf\xa3", "RIFF", "OggS", "fLaC", "FLV", "\x30\x26\xb2\x75",
                            "\x0b\x77", "\x47\x40"}) {
    if (head.starts_with(start)) return true;
  }
  return is_adts || box == "ftyp" || box == "moov" || box == "mdat" || box == "wide";
}

}  // namespace

std::unique_ptr<SoundDecoder> open_sound(const MediaFile& file) {
  if (file.size() == 0) throw DataError("the file is empty");
  FileCursor cursor(file);
  const std::int64_t start = skip_id3_tags(cursor);
  const std::string head(cursor.at(start, 64));
  if (head.starts_with("fLaC")) {
    if (auto decoder = open_flac(cursor, start)) return if_possible(std::move(decoder));
  } else if (const auto container = examine_container(cursor, start)) {
    return if_possible(open_with_sndfile(std::move(cursor), *container));
  }
  if (is_for_ffmpeg(head) && !starts_as_image(head)) {
    if (auto decoder = open_sound_track(file)) return decoder;
    throw DataError("it has no sound track");
  }
  refuse_if_other_format(head, "a sound");
  if (starts_as_image(head)) throw DataError("it is an image, not a sound");
  if (const auto frame = find_mp3_frames(cursor, start)) {
    return if_possible(open_mp3(std::move(cursor), *frame));
  }
  throw DataError(
      "it is cut short, or in no format that is read, such as WAV, FLAC, MP3, Ogg, Opus or AAC");
}

std::unique_ptr<SoundDecoder> open_sound_track(const MediaFile& file) {
  const ffmpeg::Module& module = ffmpeg_module();
  check_declared_size(file);
  std::unique_ptr<SoundDecoder> decoder = with_data_errors([&] { return module.open_sound(file); });
  return decoder ? if_possible(std::make_unique<ModuleSound>(std::move(decoder))) : nullptr;
}

}  // namespace feedline
