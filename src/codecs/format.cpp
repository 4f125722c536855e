#include "codecs/format.h"

#include <array>
#include <cerrno>
#include <iomanip>

#include "codecs/fields.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::size_t offset;
  std::string_view magic;
  std::string_view format;
};

constexpr auto kOtherFormats = std::to_array<Signature>({
    {4, "ftypavi", "AVIF"},
    {4, "ftyphei", "HEIC"},
    {4, "ftyphev", "HEIC"},
    {4, "ftypmif1", "HEIF"},
    {4, "ftypmsf1", "HEIF"},
    {4, "ftyp", "MP4 or QuickTime"},
    {4, "JXL ", "JPEG XL"},
    {0, "\xff\x0a", "JPEG XL"},
    {4, "jP  ", "JPEG 2000"},
    {0, "\xff\x4f\xff\x51", "JPEG 2000"},
    {0, "II\xbc", "JPEG XR"},
    {0, "8BPS", "Photoshop"},
    {0, "\x76\x2f\x31\x01", "OpenEXR"},
    {0, "#?RADIANCE", "Radiance HDR"},
    {0, "qoif", "QOI"},
    {0, "DDS ", "DirectDraw"},
    {0, "P7\n", "PAM"},
    {0, "PF\n", "PFM"},
    {0, "Pf\n", "PFM"},
    {128, "DICM", "DICOM"},
    {0, "%PDF", "PDF"},
    {0, "\x93NUMPY", "NumPy"},
    {0, "PK\3\4", "ZIP"},
    {0, "\x1f\x8b", "gzip"},
    {0, "\0\0\1\0"sv, "Windows icon"},
    {0, "\0\5\x16\7"sv, "AppleDouble"},
});

bool is_pnm(std::string_view text) {
  return text.size() > 2 && text[0] == 'P' && text[1] >= '1' && text[1] <= '6' &&
         " \t\r\n#"sv.find(text[2]) != std::string_view::npos;
}

bool is_markup(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  return first != std::string_view::npos && text[first] == '<';
}

std::string explain_unknown(Bytes file) {
  const std::string_view text = as_text(file);
  if (text.empty()) return "the file is empty";
  for (const Signature& other : kOtherFormats) {
    if (has_at(file, other.offset, other.magic)) {
      return concat("it is in the ", other.format,
                    " format, which is not decoded. Convert it to JPEG, PNG or WebP");
    }
  }
  if (text.starts_with("version https://git-lfs")) {
    return "it is a Git LFS pointer, not an image. Run `git lfs pull`";
  }
  if (is_markup(text)) {
    return "it is an HTML or XML page, not an image. Its download may have failed";
  }
  std::string start;
  for (const std::uint8_t byte : slice(file, 0, 8)) {
    start += concat(" ", std::hex, std::setw(2), std::setfill('0'), int{byte});
  }
  return concat("it is no known kind of image: its ", file.size(), " bytes start with", start);
}

}  // namespace

ImageFormat detect_format(Bytes file) {
  const std::string_view text = as_text(file);
  if (text.starts_with("\xff\xd8")) return ImageFormat::kJpeg;
  if (text.starts_with("\x89PNG")) return ImageFormat::kPng;
  if (text.starts_with("RIFF") && has_at(file, 8, "WEBP")) return ImageFormat::kWebp;
  if (text.starts_with("BM")) return ImageFormat::kBmp;
  if (text.starts_with("GIF8")) return ImageFormat::kGif;
  for (const std::string_view magic : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (text.starts_with(magic)) return ImageFormat::kTiff;
  }
  return is_pnm(text) ? ImageFormat::kPnm : ImageFormat::kUnknown;
}

std::string_view format_name(ImageFormat format) {
  constexpr std::array kNames = {"unknown", "JPEG", "PNG", "WebP", "BMP", "TIFF", "GIF", "PNM"};
  return kNames.at(static_cast<std::size_t>(format));
}

void refuse_unknown_format(Bytes file) {
  throw DataError(explain_unknown(file));
}

void refuse_truncated(ImageFormat format, Bytes file) {
  throw DataError(concat("the ", format_name(format), " is truncated: its ", file.size(),
                         " bytes end before the image does"));
}

void refuse_damaged(ImageFormat format, std::string_view how) {
  if (errno == ENOMEM) throw std::bad_alloc();
  throw DataError(concat("the ", format_name(format), " is damaged: ", how));
}

void refuse_form(std::string_view form) {
  throw DataError(concat("it is ", form, ", which is not decoded"));
}

}  // namespace feedline
