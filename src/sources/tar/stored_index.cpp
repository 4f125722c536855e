// Format versions 1 and 2, which differ only in the last letter of the magic. Numbers are
// little-endian.
//
//   header      11 x 8 bytes: the magic; the shard's size, mtime and ctime (ns); the same of its
//               unpacked copy, or zeros; the counts of samples and members; the lengths of the keys
//               and of the extensions
//   samples     2 x u32 each: where its members and its key end
//   members     an i64 offset, or the content if that has at most 8 bytes; a u32 size; a u32 number
//               of its extension
//   keys        end to end
//   extensions  each followed by a slash, which none can hold
//   checksum    a u64 XXH3 of all the above
#include "sources/tar/stored_index.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "core/arithmetic.h"

namespace feedline {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint64_t kMagic = 0x317261744c46;        // "FLtar1"
constexpr std::uint64_t kSecondMagic = 0x327261744c46;  // "FLtar2"

struct Header {
  std::uint64_t magic = 0;
  FileStamp shard;
  FileStamp copy;
  std::uint64_t samples = 0;
  std::uint64_t members = 0;
  std::uint64_t key_bytes = 0;
  std::uint64_t extension_bytes = 0;
};
static_assert(sizeof(Header) == 88 && sizeof(TarIndex::Ends) == 8 && sizeof(TarMember) == 16);

template <typename T>
void put(std::string& bytes, const T* items, std::size_t count = 1) {
  bytes.append(reinterpret_cast<const char*>(items), count * sizeof(T));
}

/// Moves `count` items from the front of `bytes` into a vector or a string.
template <typename Items>
bool take(std::string_view& bytes, std::uint64_t count, Items& items) {
  constexpr std::size_t kEach = sizeof(typename Items::value_type);
  if (count > bytes.size() / kEach) return false;
  items.resize(count);
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(items.data()), count * kEach));
  return true;
}

bool is_consistent(const TarIndex& index, std::int64_t tar_bytes) {
  TarIndex::Ends last = {0, 0};
  for (const TarIndex::Ends ends : index.ends) {
    if (ends.members <= last.members || ends.key <= last.key) return false;
    last = ends;
  }
  return last.members == index.members.size() && last.key == index.keys.size() && tar_bytes >= 0 &&
         std::all_of(index.members.begin(), index.members.end(), [&](const TarMember& member) {
           return member.extension < index.extensions.size() &&
                  (member.is_small() ||
                   (member.place >= 0 && member.place <= tar_bytes - member.size));
         });
}

}  // namespace

bool StoredIndex::has_room_for_more() const {
  constexpr std::int64_t kBlock = 512;
  constexpr std::int64_t kUsualEnd = 21 * kBlock;  // Two empty blocks, and the rest of a record.
  std::int64_t rest = copy.value_or(shard).size;
  for (const TarMember& member : index.members) {
    rest -= kBlock + divide_up(std::int64_t{member.size}, kBlock) * kBlock;
  }
  // Many writers put a pax header of two blocks before every member.
  const std::int64_t pax_bytes = 2 * kBlock * std::ssize(index.members);
  return rest - (rest > pax_bytes ? pax_bytes : 0) > kUsualEnd;
}

std::string StoredIndex::to_bytes() const {
  std::string extensions;
  for (const std::string& extension : index.extensions) extensions.append(extension) += '/';
  const Header header = {version == 1 ? kMagic : kSecondMagic,
                         shard,
                         copy.value_or(FileStamp()),
                         index.ends.size(),
                         index.members.size(),
                         index.keys.size(),
                         extensions.size()};
  std::string bytes;
  put(bytes, &header);
  put(bytes, index.ends.data(), index.ends.size());
  put(bytes, index.members.data(), index.members.size());
  bytes.append(index.keys).append(extensions);
  const std::uint64_t checksum = XXH3_64bits(bytes.data(), bytes.size());
  put(bytes, &checksum);
  return bytes;
}

std::optional<StoredIndex> StoredIndex::from_bytes(std::string_view bytes) {
  Header header;
  std::uint64_t checksum = 0;
  if (bytes.size() < sizeof(header) + sizeof(checksum)) return std::nullopt;
  bytes.remove_suffix(bytes.copy(reinterpret_cast<char*>(&checksum), sizeof(checksum),
                                 bytes.size() - sizeof(checksum)));
  if (checksum != XXH3_64bits(bytes.data(), bytes.size())) return std::nullopt;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&header), sizeof(header)));

  StoredIndex stored = {header.shard, std::nullopt, {}};
  if (header.copy != FileStamp()) stored.copy = header.copy;
  TarIndex& index = stored.index;
  stored.version = header.magic == kMagic ? 1 : 2;
  if ((header.magic != kMagic && header.magic != kSecondMagic) ||
      !take(bytes, header.samples, index.ends) || !take(bytes, header.members, index.members) ||
      !take(bytes, header.key_bytes, index.keys) || bytes.size() != header.extension_bytes) {
    return std::nullopt;
  }
  for (std::size_t slash = 0; (slash = bytes.find('/')) != std::string_view::npos;) {
    index.extensions.emplace_back(bytes.substr(0, slash));
    bytes.remove_prefix(slash + 1);
  }
  if (!bytes.empty() || !is_consistent(index, stored.copy.value_or(stored.shard).size)) {
    return std::nullopt;
  }
  return stored;
}

}  // namespace feedline
