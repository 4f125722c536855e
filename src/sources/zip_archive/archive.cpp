#include "sources/zip_archive/archive.h"

#include <array>
#include <utility>

#include "core/sample_limits.h"
#include "core/text.h"
#include "io/fetch.h"
#include "io/output_file.h"
#include "sources/file_names.h"

namespace feedline {
namespace {

class UnpackedText final : public ByteSource {
 public:
  std::int64_t size() const override { return std::ssize(text); }
  bool try_read(std::int64_t offset, std::span<std::byte> into,
                const ReadContext& /*context*/) const override {
    text.copy(reinterpret_cast<char*>(into.data()), into.size(), offset);
    return true;
  }

  std::string text;
};

/// With its slash. Empty unless `parent` has just one folder, and no samples beside it.
std::string lone_folder_in(const ZipIndex& index, std::string_view parent, const Medium& medium) {
  std::string found;
  int candidates = 0;
  index.list(parent, [&](std::string_view name, const ZipMember* file) {
    if (is_litter(name, file == nullptr)) return;
    if (file == nullptr && !name.starts_with('.')) found = std::string(name) + '/';
    if (file == nullptr || has_extension(name, medium.extensions)) ++candidates;
  });
  return candidates == 1 ? found : "";
}

std::string find_top_folder(const ZipIndex& index, const Medium& medium) {
  const std::string name = lone_folder_in(index, "", medium);
  // Kaggle puts an uploaded archive into a folder of its name, which gives flowers/flowers.
  return !name.empty() && lone_folder_in(index, name, medium) == name ? name + name : name;
}

}  // namespace

ZipArchive::ZipArchive(std::shared_ptr<const Input> input, const Medium& medium)
    : input_(std::move(input)),
      medium_(&medium),
      index_(*input_),
      top_folder_(find_top_folder(index_, medium)) {}

ZipArchive::ZipArchive(const ZipArchive& whole, std::string_view folder)
    : input_(whole.input_), medium_(whole.medium_), index_(whole.index_, folder) {}

std::optional<std::string> ZipArchive::resolve(std::string_view path) const {
  for (std::size_t length = 0;; length = top_folder_.find('/', length) + 1) {
    std::string whole = top_folder_.substr(0, length).append(path);
    if (index_.find(whole) != nullptr || index_.has_folder(whole)) return whole;
    if (length == top_folder_.size()) return std::nullopt;
  }
}

ReadStatus ZipArchive::read(const ZipMember& member, Value& value,
                            const ReadContext& context) const {
  member.check_readable();
  if (member.method == ZipMember::kStored && member.size > medium_->largest_whole()) {
    std::array<char, ZipMember::kHeaderBytes> header = {};
    if (!input_->try_read(member.offset, std::as_writable_bytes(std::span(header)), context) ||
        !input_->check(context)) {
      return ReadStatus::kWouldWait;
    }
    const std::int64_t start =
        member.offset + header_length(member, {header.data(), header.size()});
    set_large_file(value, input_, start, member.size);
    return ReadStatus::kDone;
  }
  check_byte_limit(member.size);
  // Of the packed bytes, since the header is no part of the sample.
  if (member.length > ZipMember::kLongestHeader) {
    check_byte_limit(member.length - ZipMember::kLongestHeader);
  }
  const auto memory = std::make_unique_for_overwrite<char[]>(member.length);
  const std::span stored(memory.get(), member.length);
  try {
    if (!input_->try_read(member.offset, std::as_writable_bytes(stored), context)) {
      return ReadStatus::kWouldWait;
    }
    unpack_member(member, {stored.data(), stored.size()}, value.allocate_bytes(member.size));
  } catch (const StorageError&) {
    throw;
  } catch (const DataError&) {
    // If the archive has been rewritten, that is the cause to give.
    input_->check(context.waiting());
    throw;
  }
  return ReadStatus::kDone;
}

std::string ZipArchive::read_start(const ZipMember& member, std::size_t count,
                                   const ReadContext& context) const {
  std::string start;
  stream_member(member, *input_, context, [&](std::string_view piece) {
    return start.append(piece.substr(0, count - start.size())).size() < count;
  });
  return start;
}

std::shared_ptr<const ByteSource> ZipArchive::unpack(const ZipMember& member) const try {
  constexpr std::size_t kMostInMemory = std::size_t{8} << 20U;
  if (member.size <= kMostInMemory) {
    auto unpacked = std::make_shared<UnpackedText>();
    unpacked->text = read_start(member, kMostInMemory + 1, {});
    return unpacked;
  }
  const std::shared_ptr<OutputFile> file = OutputFile::temporary();
  stream_member(member, *input_, {}, [&](std::string_view piece) {
    file->append(std::as_bytes(std::span(piece)));
    return true;
  });
  return file;
} catch (const WriteError& error) {
  throw StorageError(
      concat("it cannot be unpacked to a temporary file: ", error.what(), ". Set TMPDIR."));
}

}  // namespace feedline
