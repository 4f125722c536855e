// Format version 1. Numbers are little-endian, and everything starts at a multiple of 8 bytes.
//
//   header   6 x u64: magic, creation time (Unix seconds), the table's offset and bucket count,
//            the entry count, the end of what is written; then a u64 XXH3 of those
//   table    (buckets + 32) x slot: the key's top 32 bits, and the record's offset / 8, or zeros.
//            A key lies within 32 slots from bucket (top bits x buckets) >> 32
//   record   a u64 XXH3 of the bytes, seeded with the key's low 64 bits; then the bytes. Those of a
//            sized entry start with a u64 count of the rest
//
// Records, and larger tables, are appended and never moved. Readers take no lock: the checksum ties
// a record to its key and its length, so a torn, stale or damaged read is a miss. Writers take
// turns by flock. They write the record, the header and then the slot, so a kill harms nothing.
// The file is read, never mapped: it costs no memory, and its truncation raises no SIGBUS.
#include "io/cache_table.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <functional>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "core/scratch.h"
#include "io/output_file.h"

namespace feedline {
namespace {

constexpr std::uint64_t kMagic = 0x316b6565734c46;  // "FLseek1"
constexpr std::uint64_t kUnit = 8;
constexpr std::uint64_t kLargestFile = kUnit << 32U;
constexpr std::uint64_t kWindow = 32;
constexpr std::uint64_t kFirstBuckets = 32;
// A FIFO in the file's place must not hang us, and a link must not lead us to truncate its target.
constexpr int kOpenFlags = O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW;

/// As open(), but it leaves the process's last descriptors to the reads, which cannot do without.
int open_sparingly(const std::filesystem::path& path, int flags) {
  constexpr rlim_t kLeftFree = 16;
  const int descriptor = open(path.c_str(), flags | kOpenFlags, CacheAccess::kPrivateFile);
  rlimit limit = {};
  // The system gives the lowest free number.
  if (descriptor < 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
      descriptor + kLeftFree < limit.rlim_cur) {
    return descriptor;
  }
  close(descriptor);
  errno = EMFILE;
  return -1;
}

template <typename T>
bool read_at(int descriptor, std::uint64_t offset, std::span<T> into) {
  return pread(descriptor, into.data(), into.size_bytes(), static_cast<off_t>(offset)) ==
         static_cast<ssize_t>(into.size_bytes());
}

bool write_at(int descriptor, std::uint64_t offset, std::span<const std::byte> bytes) {
  return pwrite(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset)) ==
         std::ssize(bytes);
}

std::uint64_t size_of_file(int descriptor) {
  struct stat status = {};
  return fstat(descriptor, &status) == 0 ? status.st_size : 0;
}

std::uint64_t seconds_now() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::seconds(1);
}

std::uint32_t tag_of(ContentKey key) {
  return key.high >> 32U;
}

std::uint64_t checksum(ContentKey key, std::span<const std::uint8_t> bytes) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), key.low);
}

std::uint64_t record_bytes(std::span<const std::uint8_t> bytes) {
  return kUnit + round_up(bytes.size(), kUnit);
}

/// Returns whether the record at `offset` is of this key and length.
bool read_record(int descriptor, std::uint64_t offset, ContentKey key,
                 std::span<std::uint8_t> bytes) {
  std::uint64_t check = 0;
  const std::array<iovec, 2> parts = {{{&check, sizeof(check)}, {bytes.data(), bytes.size()}}};
  const ssize_t got = preadv(descriptor, parts.data(), parts.size(), static_cast<off_t>(offset));
  return got == static_cast<ssize_t>(sizeof(check) + bytes.size()) && check == checksum(key, bytes);
}

bool write_record(int descriptor, std::uint64_t offset, ContentKey key,
                  std::span<const std::uint8_t> bytes) {
  std::uint64_t check = checksum(key, bytes);
  std::uint64_t padding = 0;
  const std::array<iovec, 3> parts = {{{&check, sizeof(check)},
                                       {const_cast<std::uint8_t*>(bytes.data()), bytes.size()},
                                       {&padding, record_bytes(bytes) - kUnit - bytes.size()}}};
  return pwritev(descriptor, parts.data(), parts.size(), static_cast<off_t>(offset)) ==
         static_cast<ssize_t>(record_bytes(bytes));
}

/// Gives up after about a millisecond: the holder may be stopped, and the entry can wait an epoch.
class FileLock {
 public:
  explicit FileLock(int descriptor) : descriptor_(descriptor) {
    constexpr int kTries = 10;
    for (int tries = 1; !(held_ = flock(descriptor, LOCK_EX | LOCK_NB) == 0); ++tries) {
      if (errno != EWOULDBLOCK || tries == kTries) break;
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() {
    if (held_) flock(descriptor_, LOCK_UN);
  }

  bool held() const { return held_; }

 private:
  int descriptor_;
  bool held_ = false;
};

}  // namespace

struct CacheTable::Slot {
  std::uint32_t tag;
  std::uint32_t record;

  bool is_free() const { return record == 0; }
};

struct CacheTable::Header {
  std::uint64_t magic = kMagic;
  std::uint64_t created = 0;
  std::uint64_t table = 0;
  std::uint64_t buckets = 0;
  std::uint64_t entries = 0;
  std::uint64_t end = sizeof(Header);
  std::uint64_t check = 0;

  std::uint64_t hash() const { return XXH3_64bits(this, offsetof(Header, check)); }
  std::uint64_t bucket_of(std::uint32_t tag) const { return (tag * buckets) >> 32U; }
  std::uint64_t slot_offset(std::uint64_t slot) const { return table + slot * sizeof(Slot); }
  std::uint64_t table_end() const { return slot_offset(buckets + kWindow); }
};

CacheTable::CacheTable(std::filesystem::path path, std::uint64_t limit,
                       std::chrono::seconds kept_when_full, CacheAccess access)
    : path_(std::move(path)),
      limit_(std::min({limit, kLargestFile, process_file_limit()})),
      kept_when_full_(kept_when_full),
      access_(access) {}

CacheTable::~CacheTable() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool CacheTable::open_file(int flags) {
  const int descriptor = open_sparingly(path_, flags);
  if (descriptor < 0) return false;
  if (!access_.may_read(descriptor)) {
    close(descriptor);
    errno = EACCES;
    return false;
  }
  writable_ = flags != O_RDONLY && access_.may_write(descriptor);
  descriptor_ = descriptor;
  return true;
}

bool CacheTable::open_to_read() {
  return descriptor_ >= 0 || open_file(O_RDWR) ||
         (errno != ENOENT && errno != EMFILE && open_file(O_RDONLY));
}

bool CacheTable::open_to_write() {
  if (open_to_read()) return writable_;
  access_.create_folders(path_.parent_path());
  if (open_file(O_RDWR | O_CREAT) && writable_) access_.grant(descriptor_);
  return writable_;
}

std::optional<CacheTable::Header> CacheTable::read_header() {
  Header header;
  if (!read_at(descriptor_, 0, std::span(&header, 1)) || header.magic != kMagic ||
      header.check != header.hash()) {
    return std::nullopt;
  }
  const bool is_sound = header.end <= kLargestFile && header.end % kUnit == 0 &&
                        header.table >= sizeof(Header) && header.table < header.end &&
                        header.buckets > 0 && header.buckets < header.end &&
                        header.table_end() <= header.end;
  return is_sound ? std::optional(header) : std::nullopt;
}

std::int64_t CacheTable::entries() {
  const MutexLock lock(mutex_);
  return open_to_read() ? static_cast<std::int64_t>(read_header().value_or(Header()).entries) : 0;
}

bool CacheTable::is_readable() {
  if (descriptor_ >= 0) return true;
  const MutexLock lock(mutex_);
  return open_to_read();
}

template <typename Test>
std::optional<CacheTable::Place> CacheTable::search(ContentKey key, const Test& test) {
  const std::optional<Header> header = read_header();
  std::array<Slot, kWindow> slots = {};
  if (!header ||
      !read_at<Slot>(descriptor_, header->slot_offset(header->bucket_of(tag_of(key))), slots)) {
    return std::nullopt;
  }
  const auto* found = std::find_if(slots.begin(), slots.end(), [&](Slot slot) {
    return !slot.is_free() && slot.tag == tag_of(key) && test(slot.record * kUnit);
  });
  if (found == slots.end()) return std::nullopt;
  return Place{header->slot_offset(header->bucket_of(tag_of(key)) + (found - slots.begin())),
               found->record * kUnit};
}

std::optional<CacheTable::Place> CacheTable::locate(ContentKey key, std::span<std::uint8_t> bytes) {
  return search(key,
                [&](std::uint64_t record) { return read_record(descriptor_, record, key, bytes); });
}

bool CacheTable::find(ContentKey key, std::span<std::uint8_t> bytes) {
  return is_readable() && locate(key, bytes).has_value();
}

std::optional<std::vector<std::uint8_t>> CacheTable::find_sized(ContentKey key) {
  std::vector<std::uint8_t> bytes;
  const auto read = [&](std::uint64_t record) {
    std::uint64_t length = 0;
    // The length is not checked until all is read, so it may be anything.
    if (!read_at(descriptor_, record + kUnit, std::span(&length, 1)) ||
        length > std::min(limit_, size_of_file(descriptor_))) {
      return false;
    }
    bytes.resize(sizeof(length) + length);
    return read_record(descriptor_, record, key, bytes);
  };
  if (!is_readable() || !search(key, read)) return std::nullopt;
  bytes.erase(bytes.begin(), bytes.begin() + sizeof(std::uint64_t));
  return bytes;
}

bool CacheTable::insert_sized(ContentKey key, std::span<const std::uint8_t> bytes) {
  const std::uint64_t length = bytes.size();
  std::vector<std::uint8_t> record(sizeof(length) + length);
  std::memcpy(record.data(), &length, sizeof(length));
  std::ranges::copy(bytes, record.begin() + sizeof(length));
  return insert(key, record);
}

void CacheTable::erase(ContentKey key, std::size_t length) {
  if (length > limit_) return;
  const auto bytes = std::make_unique_for_overwrite<std::uint8_t[]>(length);
  const MutexLock lock(mutex_);
  if (!open_to_read() || !writable_) return;
  // It goes ahead without the lock too: at worst, a writer's new entry in that slot is lost.
  const FileLock file_lock(descriptor_);
  if (const std::optional<Place> place = locate(key, {bytes.get(), length})) {
    const Slot free_slot = {};
    write_at(descriptor_, place->slot, std::as_bytes(std::span(&free_slot, 1)));
  }
}

bool CacheTable::store(ContentKey key, std::span<const std::uint8_t> bytes, bool overwrites) {
  const std::uint64_t least_file =
      sizeof(Header) + (kFirstBuckets + kWindow) * sizeof(Slot) + 2 * kUnit;
  if (least_file + bytes.size() > limit_) return false;
  const MutexLock lock(mutex_);  // flock does not tell one descriptor's threads apart.
  if (!open_to_write()) return false;
  const FileLock file_lock(descriptor_);
  if (!file_lock.held()) return false;
  const auto existing = std::make_unique_for_overwrite<std::uint8_t[]>(bytes.size());
  if (const std::optional<Place> place = locate(key, {existing.get(), bytes.size()})) {
    return !overwrites || write_record(descriptor_, place->record, key, bytes);
  }
  return has_disk_room(descriptor_, bytes.size()) && insert_locked(key, bytes);
}

bool CacheTable::insert_locked(ContentKey key, std::span<const std::uint8_t> bytes) {
  const auto is_crowded = [](const Header& header) {
    return header.entries * 2 >= header.buckets + kWindow;
  };

  std::optional<Header> header = read_header();
  if (header && header->end > size_of_file(descriptor_)) header.reset();
  if (header) {
    const std::uint64_t larger_table =
        is_crowded(*header) ? 2 * (header->table_end() - header->table) : 0;
    if (header->end + larger_table + record_bytes(bytes) > limit_) {
      if (header->end > limit_) return false;  // It is shared with someone who allows more.
      // Unsigned, so that a file from the future counts as old.
      if (seconds_now() - header->created < static_cast<std::uint64_t>(kept_when_full_.count()))
        return false;
      header.reset();
    }
  }
  if (!header) header = start_afresh();
  if (!header || (is_crowded(*header) && !grow_table(*header))) return false;

  const std::uint64_t bucket = header->bucket_of(tag_of(key));
  std::array<Slot, kWindow> slots = {};
  if (!read_at<Slot>(descriptor_, header->slot_offset(bucket), slots)) return false;
  // A full window is rare, unless the table is damaged. Some other entry then makes way.
  std::uint64_t place =
      std::find_if(slots.begin(), slots.end(), std::mem_fn(&Slot::is_free)) - slots.begin();
  if (place == kWindow) place = key.low % kWindow;

  const Slot slot = {tag_of(key), static_cast<std::uint32_t>(header->end / kUnit)};
  ++header->entries;
  const std::uint64_t record = std::exchange(header->end, header->end + record_bytes(bytes));
  return write_record(descriptor_, record, key, bytes) && write_header(*header) &&
         write_at(descriptor_, header->slot_offset(bucket + place),
                  std::as_bytes(std::span(&slot, 1)));
}

std::optional<CacheTable::Header> CacheTable::start_afresh() {
  Header header = {.created = seconds_now(), .table = sizeof(Header), .buckets = kFirstBuckets};
  const std::vector<Slot> table(kFirstBuckets + kWindow);
  if (ftruncate(descriptor_, 0) != 0 || !append(header, std::as_bytes(std::span(table))))
    return std::nullopt;
  return header;
}

bool CacheTable::grow_table(Header& header) {
  std::vector<Slot> old(header.buckets + kWindow);
  if (!read_at<Slot>(descriptor_, header.table, old)) return false;
  std::vector<Slot> table(2 * old.size());
  header.buckets = table.size() - kWindow;
  header.entries = 0;
  for (const Slot slot : old) {
    const std::span<Slot> window = std::span(table).subspan(header.bucket_of(slot.tag), kWindow);
    const auto place = std::find_if(window.begin(), window.end(), std::mem_fn(&Slot::is_free));
    if (slot.is_free() || slot.record * kUnit >= header.end || place == window.end()) continue;
    *place = slot;
    ++header.entries;
  }
  header.table = header.end;
  return append(header, std::as_bytes(std::span(table)));
}

bool CacheTable::append(Header& header, std::span<const std::byte> bytes) {
  return write_at(descriptor_, std::exchange(header.end, header.end + bytes.size()), bytes);
}

bool CacheTable::write_header(Header header) {
  header.check = header.hash();
  return write_at(descriptor_, 0, std::as_bytes(std::span(&header, 1)));
}

std::vector<std::filesystem::path> TableSet::paths(const CacheFolder& folder) const {
  std::vector<std::filesystem::path> files;
  for (int number = 0; number < count && !folder.path().empty(); ++number) {
    files.push_back(folder.path() / name / std::to_string(number));
  }
  return files;
}

std::deque<CacheTable> TableSet::open(const CacheFolder& folder, std::uint64_t limit) const {
  std::deque<CacheTable> tables;
  for (const std::filesystem::path& path : paths(folder)) {
    tables.emplace_back(path, limit / count, CacheTable::kKeptWhenFull, folder.access());
  }
  return tables;
}

}  // namespace feedline
