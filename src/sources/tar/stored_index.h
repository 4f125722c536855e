#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/file.h"
#include "sources/tar/index.h"

namespace feedline {

/// An index, and the state of the files that it describes.
struct StoredIndex {
  FileStamp shard;
  std::optional<FileStamp> copy;  ///< The unpacked one, of a gzipped shard.
  TarIndex index;
  /// Version 1 may lack images that are hidden or have no extension. Version 2 has them all.
  int version = 1;

  /// Whether the tar is so much larger than its members that one may be missing.
  bool has_room_for_more() const;

  std::string to_bytes() const;
  /// Nothing if they are damaged, or of another version. Any result is safe to use.
  static std::optional<StoredIndex> from_bytes(std::string_view bytes);
};

}  // namespace feedline
