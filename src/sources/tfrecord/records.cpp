#include "sources/tfrecord/records.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/file_formats.h"
#include "core/text.h"
#include "io/output_file.h"
#include "io/shard_cache.h"
#include "io/waiting.h"
#include "sources/byte_cursor.h"
#include "sources/digest.h"

namespace feedline::tfrecord {
namespace {

constexpr std::int64_t kHeaderBytes = 12;
constexpr std::int64_t kCrcBytes = 4;
constexpr std::int64_t kIndexMagic = 0x3163657266744c46;  // "FLtfrec1"
constexpr const char* kCutShort = "it is cut short";

/// Nothing if its CRC is wrong.
std::optional<std::uint64_t> take_length(ByteCursor& in) {
  const std::string_view bytes = in.take(sizeof(std::uint64_t));
  if (in.fixed<std::uint32_t>() != masked_crc(bytes)) return std::nullopt;
  return ByteCursor(bytes, kCutShort).fixed<std::uint64_t>();
}

[[noreturn]] void refuse_other_file(const ByteSource& file) {
  const std::string start = file.read_text(0, kMagicBytes);
  if (start.starts_with("\x1f\x8b") || start.starts_with("\x78\x9c")) {
    throw DataError(
        "it is compressed as a whole, so its records cannot be read in any order. Unpack it "
        "first.");
  }
  refuse_if_other_format(start, "a TFRecord file");
  throw DataError("it is not a TFRecord file");
}

std::optional<RecordIndex> load_index(const ShardCacheEntry& entry, const FileStamp& stamp) try {
  const std::shared_ptr<const File> file = entry.open(ShardCacheEntry::kIndex);
  return RecordIndex::from_bytes(file->read_text(0, file->size()), stamp);
} catch (const DataError&) {
  return std::nullopt;
}

void save_index(const ShardCacheEntry& entry, const std::string& bytes) try {
  OutputFile file(entry.path(ShardCacheEntry::kIndexDraft), entry.access());
  file.append(std::as_bytes(std::span(bytes)));
  file.publish(entry.path(ShardCacheEntry::kIndex));
} catch (const WriteError&) {
  return;
}

}  // namespace

std::uint32_t masked_crc(std::string_view bytes) {
  constexpr std::size_t kMostAtOnce = 1 << 30;  // It takes an int.
  std::uint32_t crc = ~0U;
  for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), kMostAtOnce))) {
    crc = crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())),
                      static_cast<int>(std::min(bytes.size(), kMostAtOnce)), crc);
  }
  return std::rotr(~crc, 15) + 0xa282ead8U;
}

std::string_view data_of_record(std::string_view record) {
  ByteCursor in(record, "its record is damaged");
  const std::string_view data = in.take(take_length(in).value_or(UINT64_MAX));
  if (in.fixed<std::uint32_t>() != masked_crc(data) || !in.empty()) {
    throw DataError("its record fails its CRC");
  }
  return data;
}

RecordIndex index_records(const ByteSource& file, const ReadContext& context,
                          const ReportProgress& report) {
  RecordIndex index;
  Digest digest;
  std::string header = file.read_text(0, kHeaderBytes, context);
  for (std::int64_t start = 0; start < file.size(); index.starts.push_back(start)) {
    context.check_cancelled();
    if (report) report(start, file.size());
    ByteCursor in(header, kCutShort);
    const std::optional<std::uint64_t> length = take_length(in);
    if (!length && start == 0) refuse_other_file(file);
    if (!length) throw DataError(concat("it is damaged at byte ", start));
    const std::int64_t room = file.size() - start - kHeaderBytes - kCrcBytes;
    if (room < 0 || *length > static_cast<std::uint64_t>(room)) throw DataError(kCutShort);
    start += kHeaderBytes + static_cast<std::int64_t>(*length) + kCrcBytes;
    header = file.read_text(start - kCrcBytes, kCrcBytes + kHeaderBytes, context);
    digest.add(*length).add(ByteCursor(header, kCutShort).fixed<std::uint32_t>());
    header.erase(0, kCrcBytes);
  }
  index.checksum = digest.value();
  index.starts.shrink_to_fit();
  return index;
}

std::string RecordIndex::to_bytes(const FileStamp& file) const {
  std::vector<std::int64_t> words = {kIndexMagic, file.size, file.modified_ns, file.changed_ns,
                                     static_cast<std::int64_t>(checksum)};
  words.insert(words.end(), starts.begin(), starts.end());
  words.push_back(static_cast<std::int64_t>(Digest().add(std::as_bytes(std::span(words))).value()));
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::int64_t)};
}

std::optional<RecordIndex> RecordIndex::from_bytes(std::string_view bytes, const FileStamp& file) {
  constexpr std::size_t kWordsBefore = 5;
  std::vector<std::int64_t> words(bytes.size() / sizeof(std::int64_t));
  if (words.size() < kWordsBefore + 2) return std::nullopt;
  std::memcpy(words.data(), bytes.data(), words.size() * sizeof(std::int64_t));
  RecordIndex index = {{words.begin() + kWordsBefore, words.end() - 1},
                       static_cast<std::uint64_t>(words[kWordsBefore - 1])};
  const bool is_sound = index.starts.front() == 0 && index.starts.back() == file.size &&
                        std::ranges::is_sorted(index.starts) && index.to_bytes(file) == bytes;
  return is_sound ? std::optional(std::move(index)) : std::nullopt;
}

RecordIndex find_record_index(const Input& file, const CacheFolder& cache,
                              const ReadContext& context, const ReportProgress& report) {
  const FileStamp stamp = file.stamp();
  const auto build = [&] {
    RecordIndex index = index_records(*file.scan(context), context, report);
    file.check(context);
    return index;
  };
  if (!file.has_stamp()) return build();

  // Another process is given as long as the file would take at a megabyte a second.
  const auto deadline = Clock::now() + std::chrono::seconds(10 + stamp.size / 1'000'000);
  const ShardCacheEntry entry(cache, concat(file.identity(), '\0', "tfrecord"));
  for (;; pause_for(std::chrono::milliseconds(20), context)) {
    if (std::optional<RecordIndex> index = load_index(entry, stamp)) return std::move(*index);
    const ShardCacheClaim claim(entry);
    if (claim.is_held_by_another() && Clock::now() < deadline) continue;
    // The last holder may have finished in between.
    if (std::optional<RecordIndex> index = load_index(entry, stamp)) return std::move(*index);
    RecordIndex index = build();
    save_index(entry, index.to_bytes(stamp));
    return index;
  }
}

}  // namespace feedline::tfrecord
