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

  std::string to_bytes() const;
  /// Nothing if they are damaged, or of another version. Any result is safe to use.
  static std::optional<StoredIndex> from_bytes(std::string_view bytes);
};

}  // namespace feedline
