#include "sources/other_formats.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

struct OtherFormat {
  std::string_view magic;  // Long enough that numbers are most unlikely to spell it.
  std::string_view name;
  std::string_view way_out = {};
};

constexpr std::string_view kUnpack = " Unpack it.";

constexpr OtherFormat kOtherFormats[] = {
    {"\x1f\x8b\x08", "packed with gzip", kUnpack},
    {"BZh9", "packed with bzip2", kUnpack},
    {"\xfd\x37zXZ", "packed with xz", kUnpack},
    {"\x28\xb5\x2f\xfd", "packed with zstd", kUnpack},
    {"PK\3\4", "a ZIP archive, as .npz and .pt files are"},
    {"PAR1", "a Parquet file"},
    {"ARROW1", "an Arrow file"},
    {"\x89HDF\r\n", "an HDF5 file"},
    {"version https://git-lfs", "a Git LFS pointer", " Run `git lfs pull`."},
    {"<!DOCTYPE", "an HTML page"},
    {"<!doctype", "an HTML page"},
    {"<html", "an HTML page"},
    {"<?xml", "an XML page"}};

using std::string_view_literals::operator""sv;

/// Each with its offset. They are stricter than the decoders', since any file may be tried.
constexpr std::pair<std::size_t, std::string_view> kImageMagics[] = {
    {0, "\xff\xd8\xff"}, {0, "\x89PNG"}, {8, "WEBPVP8"}, {0, "GIF87a"},   {0, "GIF89a"},
    {0, "II*\0"sv},      {0, "MM\0*"sv}, {0, "II+\0"sv}, {0, "MM\0+"sv},  {0, "P5\n"},
    {0, "P6\n"},         {4, "ftypavi"}, {4, "ftyphei"}, {4, "ftypmif1"}, {4, "JXL \r\n"},
    {4, "jP  \r\n"},     {128, "DICM"}};

}  // namespace

bool starts_as_image(std::string_view start) {
  const auto has = [&](const std::pair<std::size_t, std::string_view>& magic) {
    return start.substr(std::min(magic.first, start.size())).starts_with(magic.second);
  };
  const bool is_bmp = has({0, "BM"}) && has({6, "\0\0\0\0"sv});
  return is_bmp || std::ranges::any_of(kImageMagics, has);
}

void refuse_if_other_format(std::string_view start, std::string_view wanted) {
  for (const auto& [magic, name, way_out] : kOtherFormats) {
    if (!start.starts_with(magic)) continue;
    throw DataError(concat("it is ", name, ", not ", wanted, ".", way_out));
  }
}

}  // namespace feedline
