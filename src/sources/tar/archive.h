// Tar files, and the gzip that may be around them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/byte_source.h"

namespace feedline {

/// Anything in a tar but a folder or a device. The views last for one visit.
struct ArchivedFile {
  enum class Type : std::uint8_t { kRegular, kHardLink, kSymbolicLink, kSparse };

  Type type = Type::kRegular;
  std::string_view name;
  std::string_view target;  ///< Of a link.
  std::int64_t offset = 0;
  std::int64_t size = 0;
  std::string_view content;  ///< All of it, if `size` is at most kSmallFileBytes.
};

/// Files this small are read along with their headers, at no cost.
inline constexpr std::int64_t kSmallFileBytes = 8;

/// Whether it starts with a tar header.
bool is_tar(const ByteSource& bytes);

/// Visits the files of a V7, ustar, GNU or pax tar, or of several joined end to end, and reads
/// little but their headers. Throws DataError if it is no tar, or is damaged or cut short; a file
/// that is cut is visited first.
void walk_archive(const ByteSource& bytes, const std::function<void(const ArchivedFile&)>& visit);

bool is_gzip(const ByteSource& bytes);

/// Unpacks every member of a gzip file into `write`, piece by piece. If the file is damaged or cut
/// short, it writes what it can and returns the cause.
std::optional<std::string> gunzip(const ByteSource& bytes,
                                  const std::function<void(std::span<const std::byte>)>& write);

}  // namespace feedline
