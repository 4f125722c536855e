#include "core/file_formats.h"

#include <algorithm>
#include <iomanip>
#include <optional>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

using namespace std::string_view_literals;

/// What a signature shows about a file.
enum Evidence : std::uint8_t {
  kImage,         ///< It is an image, wherever it is found.
  kImageIfMeant,  ///< It counts only where an image is expected, since other data may start so.
  kNoImage,       ///< It is of another format. Raw numbers are most unlikely to spell this.
};

struct Signature {
  Evidence evidence;
  std::string_view magic;  // A ? stands for any byte.
  ImageFormat decoder;
  std::string_view name = {};
  std::string_view way_out = {};
  std::size_t offset = 0;

  bool matches(std::string_view file) const {
    return file.size() >= offset + magic.size() &&
           std::equal(magic.begin(), magic.end(), file.begin() + offset,
                      [](char wanted, char found) { return wanted == found || wanted == '?'; });
  }
};

constexpr std::string_view kUnpack = ". Unpack it";
constexpr std::string_view kDownloadFailed = ". Its download may have failed";

/// Which files a folder lists depends on the rows of kImage, and so saved states do.
constexpr Signature kSignatures[] = {
    {kImage, "\xff\xd8\xff", ImageFormat::kJpeg},
    {kImageIfMeant, "\xff\xd8", ImageFormat::kJpeg},
    {kImage, "\x89PNG", ImageFormat::kPng},
    {kImage, "????????WEBPVP8", ImageFormat::kWebp},
    {kImageIfMeant, "RIFF????WEBP", ImageFormat::kWebp},
    {kImage, "BM????\0\0\0\0"sv, ImageFormat::kBmp},
    {kImageIfMeant, "BM", ImageFormat::kBmp},
    {kImage, "GIF87a", ImageFormat::kGif},
    {kImage, "GIF89a", ImageFormat::kGif},
    {kImageIfMeant, "GIF8", ImageFormat::kGif},
    {kImage, "II*\0"sv, ImageFormat::kTiff},
    {kImage, "MM\0*"sv, ImageFormat::kTiff},
    {kImage, "II+\0"sv, ImageFormat::kTiff},
    {kImage, "MM\0+"sv, ImageFormat::kTiff},
    {kImage, "P5\n", ImageFormat::kPnm},
    {kImage, "P6\n", ImageFormat::kPnm},
    {kImage, "????ftypavi", ImageFormat::kAvif},
    {kImage, "????ftyphei", ImageFormat::kHeic},
    {kImageIfMeant, "????ftyphev", ImageFormat::kHeic},
    {kImage, "????ftypmif1", ImageFormat::kHeic},
    {kImageIfMeant, "????ftypmsf1", ImageFormat::kHeic},
    {kImageIfMeant, "????ftyp", {}, "MP4 or QuickTime"},
    {kImage, "????JXL \r\n", ImageFormat::kJxl},
    {kImageIfMeant, "\xff\x0a", ImageFormat::kJxl},
    {kImage, "????jP  \r\n", {}, "JPEG 2000"},
    {kImageIfMeant, "\xff\x4f\xff\x51", {}, "JPEG 2000"},
    {kImageIfMeant, "II\xbc", {}, "JPEG XR"},
    {kImageIfMeant, "8BPS", {}, "Photoshop"},
    {kImageIfMeant, "\x76\x2f\x31\x01", {}, "OpenEXR"},
    {kImageIfMeant, "#?RADIANCE", {}, "Radiance HDR"},
    {kImageIfMeant, "qoif", {}, "QOI"},
    {kImageIfMeant, "DDS ", {}, "DirectDraw"},
    {kImageIfMeant, "P7\n", {}, "PAM"},
    {kImageIfMeant, "PF\n", {}, "PFM"},
    {kImageIfMeant, "Pf\n", {}, "PFM"},
    {kImage, "DICM", {}, "DICOM", "", 128},
    {kImageIfMeant, "%PDF", {}, "PDF"},
    {kImageIfMeant, "\x93NUMPY", {}, "NumPy"},
    {kImageIfMeant, "\0\0\1\0"sv, {}, "Windows icon"},
    {kImageIfMeant, "\0\5\x16\7"sv, {}, "AppleDouble"},
    {kNoImage, "\x1f\x8b\x08", {}, "packed with gzip", kUnpack},
    {kNoImage, "BZh9", {}, "packed with bzip2", kUnpack},
    {kNoImage, "\xfd\x37zXZ", {}, "packed with xz", kUnpack},
    {kNoImage, "\x28\xb5\x2f\xfd", {}, "packed with zstd", kUnpack},
    {kNoImage, "PK\3\4", {}, "a ZIP archive, as .npz and .pt files are"},
    {kNoImage, "PAR1", {}, "a Parquet file"},
    {kNoImage, "ARROW1", {}, "an Arrow file"},
    {kNoImage, "\x89HDF\r\n", {}, "an HDF5 file"},
    {kNoImage, "version https://git-lfs", {}, "a Git LFS pointer", ". Run `git lfs pull`"},
    {kNoImage, "<!DOCTYPE", {}, "an HTML page", kDownloadFailed},
    {kNoImage, "<!doctype", {}, "an HTML page", kDownloadFailed},
    {kNoImage, "<html", {}, "an HTML page", kDownloadFailed},
    {kNoImage, "<?xml", {}, "an XML page", kDownloadFailed},
};

/// The first signature that matches, or null.
const Signature* find_signature(std::string_view file, std::optional<Evidence> evidence = {}) {
  for (const Signature& row : kSignatures) {
    if (row.evidence == evidence.value_or(row.evidence) && row.matches(file)) return &row;
  }
  return nullptr;
}

bool starts_with_any(std::string_view start, std::initializer_list<std::string_view> magics) {
  return std::ranges::any_of(magics, [&](std::string_view magic) {
    return Signature{kNoImage, magic, {}}.matches(start);
  });
}

}  // namespace

ImageFormat detect_image_format(std::string_view file) {
  const bool is_pnm = file.size() > 2 && file[0] == 'P' && file[1] >= '1' && file[1] <= '6' &&
                      " \t\r\n#"sv.find(file[2]) != std::string_view::npos;
  if (is_pnm) return ImageFormat::kPnm;
  const Signature* found = find_signature(file);
  return found != nullptr ? found->decoder : ImageFormat::kUnknown;
}

void refuse_unknown_image(std::string_view file) {
  if (file.empty()) throw DataError("the file is empty");
  refuse_if_other_format(file, "an image");
  if (const Signature* found = find_signature(file)) {
    throw DataError(concat("it is in the ", found->name,
                           " format, which is not decoded. Convert it to JPEG, PNG or WebP"));
  }
  const std::size_t first = file.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (first < file.size() && file[first] == '<') {
    throw DataError(concat("it is an HTML or XML page, not an image", kDownloadFailed));
  }
  std::string start;
  for (const unsigned char byte : file.substr(0, 8)) {
    start += concat(" ", std::hex, std::setw(2), std::setfill('0'), int{byte});
  }
  throw DataError(
      concat("it is no known kind of image: its ", file.size(), " bytes start with", start));
}

bool starts_as_image(std::string_view start) {
  return find_signature(start, kImage) != nullptr;
}

bool starts_as_video(std::string_view start) {
  return !starts_as_image(start) && !starts_as_sound(start) &&
         starts_with_any(start, {"????ftyp", "\x1a\x45\xdf\xa3", "RIFF????AVI ", "FLV\1"});
}

bool starts_as_sound(std::string_view start) {
  return starts_with_any(start, {"RIFF????WAVE", "RF64????WAVE", "FORM????AIF", "fLaC", "OggS\0"sv,
                                 "ID3\2", "ID3\3", "ID3\4", "NIST_1A\n", "????ftypM4A"});
}

void refuse_if_other_format(std::string_view start, std::string_view wanted) {
  if (const Signature* found = find_signature(start, kNoImage)) {
    throw DataError(concat("it is ", found->name, ", not ", wanted, found->way_out));
  }
}

}  // namespace feedline
