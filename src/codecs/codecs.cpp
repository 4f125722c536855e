#include "codecs/codecs.h"

#include <algorithm>
#include <array>
#include <iomanip>
#include <string_view>

namespace feedline {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::size_t offset;
  std::string_view magic;
  std::string_view format;
};

constexpr std::array<Signature, 18> kOtherFormats = {{
    {8, "WEBP", "WebP"},
    {0, "GIF8", "GIF"},
    {0, "BM", "BMP"},
    {0, "II*\0"sv, "TIFF"},
    {0, "MM\0*"sv, "TIFF"},
    {0, "P1", "PNM"},
    {0, "P2", "PNM"},
    {0, "P3", "PNM"},
    {0, "P4", "PNM"},
    {0, "P5", "PNM"},
    {0, "P6", "PNM"},
    {4, "ftypavi", "AVIF"},
    {4, "ftyphei", "HEIC"},
    {4, "ftypmif1", "HEIF"},
    {4, "JXL ", "JPEG XL"},
    {0, "\xff\x0a", "JPEG XL"},
    {4, "jP  ", "JPEG 2000"},
    {0, "\xff\x4f\xff\x51", "JPEG 2000"},
}};

bool is_markup(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  return first != std::string_view::npos && text[first] == '<';
}

std::string explain_refusal(std::string_view file) {
  if (file.empty()) return "the file is empty";
  for (const Signature& other : kOtherFormats) {
    if (file.size() >= other.offset && file.substr(other.offset).starts_with(other.magic)) {
      return concat("it is in the ", other.format, " format, and only JPEG and PNG are decoded");
    }
  }
  if (file.starts_with("version https://git-lfs")) {
    return "it is a Git LFS pointer, not an image. Run `git lfs pull`";
  }
  if (is_markup(file))
    return "it is an HTML or XML page, not an image. Its download may have failed";
  std::string start;
  for (const unsigned char byte : file.substr(0, 8)) {
    start += concat(" ", std::hex, std::setw(2), std::setfill('0'), int{byte});
  }
  return concat("it is no known kind of image: its ", file.size(), " bytes start with", start);
}

}  // namespace

std::unique_ptr<RowReader> open_image(Bytes file, DecodeMemory& memory, IndexStore* indexes) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  if (text.starts_with("\xff\xd8")) return open_jpeg(file, memory, indexes);
  if (text.starts_with("\x89PNG")) return open_png(file, memory.rows);
  throw DataError(explain_refusal(text));
}

}  // namespace feedline
