// Format version 1. A range is one entry, keyed by its object, offset and length. A whole object is
// two, in one file: its bytes, keyed by their own hash, and a CachedObject, keyed by its identity.
#include "io/remote/remote_cache.h"

#include <type_traits>

namespace feedline {
namespace {

static_assert(sizeof(CachedObject) == 160 &&
              std::has_unique_object_representations_v<CachedObject>);

constexpr std::uint64_t kDefaultLimit = 20'000'000'000;

ContentKey hash(std::span<const std::byte> bytes) {
  return key_of({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

ContentKey range_key(ContentKey object, std::uint64_t offset, std::uint64_t length) {
  const std::array parts = {object.low, object.high, offset, length};
  return hash(std::as_bytes(std::span(parts)));
}

template <typename T>
auto as_record(std::span<T> items) {
  using Byte = std::conditional_t<std::is_const_v<T>, const std::uint8_t, std::uint8_t>;
  return std::span(reinterpret_cast<Byte*>(items.data()), items.size_bytes());
}

}  // namespace

RemoteCache::RemoteCache(const CacheFolder& folder, std::uint64_t limit) {
  if (limit > 0) files_ = kRemoteTables.open(folder, limit);
}

bool RemoteCache::find_range(ContentKey object, std::int64_t offset, std::span<std::byte> into) {
  const ContentKey key = range_key(object, offset, into.size());
  return is_on() && file_of(key).find(key, as_record(into));
}

void RemoteCache::insert_range(ContentKey object, std::int64_t offset,
                               std::span<const std::byte> bytes) {
  constexpr std::size_t kTellingBytes = 16 << 10;  // Less may fit in what a full cache has left.
  if (!is_on()) return;
  const ContentKey key = range_key(object, offset, bytes.size());
  const bool is_taken = file_of(key).insert(key, as_record(bytes));
  if (bytes.size() >= kTellingBytes) has_room_ = is_taken;
}

void RemoteCache::erase_range(ContentKey object, std::int64_t offset, std::int64_t length) {
  const ContentKey key = range_key(object, offset, length);
  if (is_on()) file_of(key).erase(key, length);
}

std::optional<CachedObject> RemoteCache::find(ContentKey object) {
  CachedObject known;
  if (!file_of(object).find(object, as_record(std::span(&known, 1)))) return std::nullopt;
  known.condition.back() = '\0';
  return known;
}

bool RemoteCache::read(ContentKey object, const CachedObject& known, std::span<std::byte> into) {
  return file_of(object).find(known.content, as_record(into));
}

void RemoteCache::insert(ContentKey object, CachedObject known, std::span<const std::byte> bytes) {
  known.content = hash(bytes);
  known.size = std::ssize(bytes);
  if (file_of(object).insert(known.content, as_record(bytes))) update(object, known);
}

void RemoteCache::update(ContentKey object, const CachedObject& known) {
  file_of(object).assign(object, as_record(std::span(&known, 1)));
}

void RemoteCache::erase(ContentKey object) {
  file_of(object).erase(object, sizeof(CachedObject));
}

std::uint64_t remote_limit(const std::optional<ByteSize>& given) {
  return given ? parse_size("cache_limit", given->text())
               : size_from_variable("FEEDLINE_REMOTE_LIMIT", kDefaultLimit);
}

}  // namespace feedline
