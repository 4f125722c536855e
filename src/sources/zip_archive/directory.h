// The central directory, at the end of a zip archive, which lists all of its members.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "io/byte_source.h"
#include "sources/zip_archive/member.h"

namespace feedline {

struct ZipRecord {
  /// As unpacking would spell it: in UTF-8 where that is known, with single forward slashes, and
  /// with no "." or "..". A folder's ends with a slash, or is empty.
  std::string path;
  /// Its `length` is that of the packed bytes alone.
  ZipMember member;
};

/// Visits each record, and returns where the directory starts. It reads nothing else but the
/// archive's last 64 KiB. Throws DataError for what is no zip archive, or a damaged one.
std::int64_t read_zip_directory(const ByteSource& archive,
                                const std::function<void(const ZipRecord&)>& visit);

}  // namespace feedline
