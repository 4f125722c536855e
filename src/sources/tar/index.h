#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/byte_source.h"
#include "sources/tar/archive.h"

namespace feedline {

struct TarMember {
  std::int64_t place;  ///< Its offset in the tar; or, if it is small, its very bytes.
  std::uint32_t size;
  std::uint32_t extension;  ///< A position in the index's extensions.

  bool is_small() const { return size <= kSmallFileBytes; }
};

/// The samples of one shard, in the order in which their keys first come.
struct TarIndex {
  /// Where a sample's members and key end. They start where the one before ends.
  struct Ends {
    std::uint32_t members;
    std::uint32_t key;
  };

  std::int64_t size() const { return std::ssize(ends); }
  std::string_view key(std::int64_t sample) const;
  std::span<const TarMember> members_of(std::int64_t sample) const;
  /// Their extensions, for messages: "cls, jpg".
  std::string describe_members(std::int64_t sample) const;

  /// Makes a sample of the members that were added since the last one.
  void end_sample(std::string_view key);
  void erase_if(const std::function<bool(std::int64_t sample)>& is_unwanted);

  /// Covers the keys, the extensions, the sizes, and the bytes of small members such as labels.
  std::uint64_t fingerprint() const;
  /// Covers all of it, the offsets too. It is never stored.
  std::uint64_t checksum() const;

  std::vector<std::string> extensions;  ///< In lower case, without the first dot.
  std::vector<Ends> ends;
  std::vector<TarMember> members;
  std::string keys;
};

/// Groups a tar's files by key: the path up to the first dot of its last part. An image without an
/// extension gets "image". Litter, and other files without one, are left out. Throws DataError,
/// which names the last key.
TarIndex index_archive(const ByteSource& bytes);

}  // namespace feedline
