#include "codecs/tiff/file.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <string_view>

#include "codecs/format.h"
#include "feedline/limits.h"

namespace feedline::tiff {
namespace {

constexpr ImageFormat kFormat = ImageFormat::kTiff;

/// Parts of the decoders' warnings that cost no pixel. Any other counts as damage.
constexpr auto kHarmless = std::to_array<std::string_view>({
    "Old-style LZW codes",
    "not terminated with EOI code",
    "to avoid buffer overrun",
    "JPEG strip size exceeds expected dimensions",
    "encoded with progressive mode",
    "extraneous bytes before marker",
    "old-style JPEG compression mode",
    "Subsampling",
    "Invalid SOS parameters for sequential JPEG",
});

}  // namespace

File::File(Bytes bytes) : bytes_(bytes) {
  open(/*mapped=*/false);  // So that read() sees it if a tag lies past the end.
  if (ran_out_ || lacked_memory_ || !tiff_) check(false);
  const std::uint32_t blocks =
      TIFFIsTiled(get()) != 0 ? TIFFNumberOfTiles(get()) : TIFFNumberOfStrips(get());
  for (std::uint32_t block = 0; block < blocks; ++block) {
    const std::uint64_t count = TIFFGetStrileByteCount(get(), block);
    if (count == 0) refuse_damaged(kFormat, "one of its strips or tiles is missing");
    if (slice(bytes, TIFFGetStrileOffset(get(), block)).size() < count) {
      refuse_truncated(kFormat, bytes);
    }
  }
  // Unless the file is mapped, libtiff 4.5.0 refuses plain tiles that are no multiple of 1 KiB.
  if (TIFFIsTiled(get()) != 0 && field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_NONE) {
    open(/*mapped=*/true);
    if (!tiff_) check(false);
  }
  complaint_[0] = '\0';  // Those so far were about tags that libtiff can do without.
}

void File::open(bool mapped) {
  tiff_.reset();
  position_ = 0;
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), limits().max_sample_bytes);
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t self) -> toff_t {
    return static_cast<File*>(self)->bytes_.size();
  };
  const auto map = [](thandle_t self, void** start, toff_t* count) {
    const Bytes bytes = static_cast<File*>(self)->bytes_;
    *start = const_cast<std::uint8_t*>(bytes.data());  // libtiff never writes to a mapping.
    *count = bytes.size();
    return 1;
  };
  const auto unmap = [](thandle_t, void*, toff_t) {};
  tiff_.reset(TIFFClientOpenExt("the file", mapped ? "r" : "rm", this, read, write, seek, close,
                                size, map, unmap, options.get()));
}

void File::check(bool succeeded) const {
  if (lacked_memory_) throw std::bad_alloc();
  const bool complained = complaint_[0] != '\0';
  if (succeeded && !complained) return;
  if (ran_out_) refuse_truncated(kFormat, bytes_);
  refuse_damaged(kFormat, complained ? complaint_.data() : "libtiff cannot read it");
}

tmsize_t File::read(thandle_t self, void* into, tmsize_t count) {
  File& file = *static_cast<File*>(self);
  const Bytes bytes = slice(file.bytes_, file.position_, count);
  std::copy(bytes.begin(), bytes.end(), static_cast<std::uint8_t*>(into));
  file.position_ += bytes.size();
  file.ran_out_ |= std::ssize(bytes) < count;
  return std::ssize(bytes);
}

toff_t File::seek(thandle_t self, toff_t offset, int whence) {
  File& file = *static_cast<File*>(self);
  if (whence != SEEK_CUR) file.position_ = whence == SEEK_END ? file.bytes_.size() : 0;
  return file.position_ += offset;
}

// These two return 1 to keep the message from the process-wide handlers.
int File::on_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                   va_list arguments) {
  File& file = *static_cast<File*>(self);
  file.lacked_memory_ |= errno == ENOMEM;
  auto& complaint = file.complaint_;
  if (complaint[0] == '\0') std::vsnprintf(complaint.data(), complaint.size(), format, arguments);
  return 1;
}

int File::on_warning(TIFF* tiff, void* self, const char* module, const char* format,
                     va_list arguments) {
  File& file = *static_cast<File*>(self);
  file.lacked_memory_ |= errno == ENOMEM;
  if (!file.tiff_ || file.complaint_[0] != '\0') return 1;
  on_error(tiff, self, module, format, arguments);
  const std::string_view message = file.complaint_.data();
  const auto is_in_message = [&](std::string_view part) {
    return message.find(part) != std::string_view::npos;
  };
  if (std::any_of(kHarmless.begin(), kHarmless.end(), is_in_message)) file.complaint_[0] = '\0';
  return 1;
}

}  // namespace feedline::tiff
