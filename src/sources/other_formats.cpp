#include "sources/other_formats.h"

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

}  // namespace

void refuse_if_other_format(std::string_view start, std::string_view wanted) {
  for (const auto& [magic, name, way_out] : kOtherFormats) {
    if (!start.starts_with(magic)) continue;
    throw DataError(concat("it is ", name, ", not ", wanted, ".", way_out));
  }
}

}  // namespace feedline
