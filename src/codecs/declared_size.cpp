#include "codecs/declared_size.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

constexpr std::size_t kChunkHeaderBytes = 12;

/// Zeros beyond the end.
std::string header_at(const MediaFile& file, std::uint64_t offset) {
  std::string header(kChunkHeaderBytes, '\0');
  file.read(static_cast<std::int64_t>(offset), std::as_writable_bytes(std::span(header)));
  return header;
}

/// Where the EBML element at `offset` ends, if it has this `id` and states its length. The length's
/// leading zeros count its further bytes, and all ones after them mean that it is unknown.
std::optional<std::uint64_t> element_end(const MediaFile& file, std::uint64_t offset,
                                         std::string_view id) {
  const std::string header = header_at(file, offset);
  const auto first = static_cast<std::uint8_t>(header[id.size()]);
  if (!header.starts_with(id) || first == 0) return std::nullopt;
  const unsigned bytes = std::countl_zero(first) + 1;
  std::uint64_t length = 0;
  for (const char byte : header.substr(id.size(), bytes)) {
    length = length << 8U | static_cast<std::uint8_t>(byte);
  }
  const std::uint64_t unknown = (std::uint64_t{1} << (7 * bytes)) - 1;
  if ((length & unknown) == unknown) return std::nullopt;
  return offset + id.size() + bytes + (length & unknown);
}

std::uint64_t matroska_size(const MediaFile& file) {
  const std::optional<std::uint64_t> header_end = element_end(file, 0, "\x1a\x45\xdf\xa3");
  return header_end ? element_end(file, *header_end, "\x18\x53\x80\x67").value_or(0) : 0;
}

/// An AVI is one RIFF chunk for each gigabyte.
std::uint64_t avi_size(const MediaFile& file) {
  constexpr int kMostChunks = 1024;
  std::uint64_t end = 0;
  for (int chunk = 0; chunk < kMostChunks; ++chunk) {
    const std::uint64_t start = end + end % 2;
    const std::string header = header_at(file, start);
    std::uint32_t length = 0;
    std::memcpy(&length, &header[4], sizeof(length));
    if (!header.starts_with("RIFF") || header.substr(8, 3) != "AVI" || length == UINT32_MAX) break;
    end = start + 8 + length;
  }
  return end;
}

}  // namespace

void check_declared_size(const MediaFile& file) {
  const std::uint64_t declared = std::max(matroska_size(file), avi_size(file));
  if (declared <= static_cast<std::uint64_t>(file.size())) return;
  throw DataError(
      concat("the file is cut short: it has ", file.size(), " of its ", declared, " bytes"));
}

}  // namespace feedline
