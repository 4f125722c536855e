#include "io/remote/object.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "core/text.h"
#include "io/output_file.h"
#include "io/waiting.h"

namespace feedline {
namespace {

[[noreturn]] void refuse_change() {
  throw DataError("it has changed on the server since the source was made. Make the source again.");
}

}  // namespace

/// Takes the wanted bytes from whatever a server sends: that range, a part of it, or everything.
class RemoteObject::RangeReceiver final : public Receiver {
 public:
  RangeReceiver(const RemoteObject& object, std::int64_t offset, std::span<std::byte> into)
      : object_(object), offset_(offset), into_(into) {}

  void begin(const ResponseHead& head) override {
    object_.check_unchanged(head);
    const bool is_part = head.status == 206;
    if (is_part && !(head.range && head.range->first <= offset_ &&
                     head.length.value_or(head.range->length) == head.range->length)) {
      throw StorageError("the server sent another range than was asked for");
    }
    to_skip_ = offset_ - (is_part ? head.range->first : 0);
    const std::int64_t offered = (is_part ? head.range->length : object_.size_) - to_skip_;
    wanted_ = std::clamp<std::int64_t>(offered, 0, std::ssize(into_));
    filled_ = 0;
  }

  bool take(std::span<const std::byte> piece) override {
    const std::size_t skipped = std::min<std::size_t>(to_skip_, piece.size());
    to_skip_ -= static_cast<std::int64_t>(skipped);
    const std::size_t used = std::min(piece.size() - skipped, wanted_ - filled_);
    std::byte* const place = into_.data() + filled_;
    if (piece.data() != place) std::copy_n(piece.data() + skipped, used, place);
    filled_ += used;
    return skipped + used == piece.size();
  }

  std::span<std::byte> room() override {
    return into_.subspan(filled_, to_skip_ > 0 ? 0 : wanted_ - filled_);
  }

  std::size_t filled() const { return filled_; }

 private:
  const RemoteObject& object_;
  std::int64_t offset_;
  std::span<std::byte> into_;
  std::int64_t to_skip_ = 0;
  std::size_t wanted_ = 0;
  std::size_t filled_ = 0;
};

class RemoteObject::ReadAhead final : public ByteSource {
 public:
  ReadAhead(const RemoteObject& object, const ReadContext& context)
      : object_(object), context_(context) {}

  std::int64_t size() const override { return object_.size_; }

  bool try_read(std::int64_t offset, std::span<std::byte> into,
                const ReadContext& /*context*/) const override {
    constexpr std::int64_t kWindowBytes = 4 << 20;
    if (offset < start_ || offset + std::ssize(into) > start_ + std::ssize(window_)) {
      start_ = offset;
      window_.resize(std::max(std::ssize(into), std::min(kWindowBytes, size() - offset)));
      object_.fetch(start_, window_, context_);
    }
    std::copy_n(window_.begin() + (offset - start_), into.size(), into.begin());
    return true;
  }

 private:
  const RemoteObject& object_;
  ReadContext context_;
  mutable std::int64_t start_ = 0;
  mutable std::vector<std::byte> window_;
};

class RemoteObject::Download final : public Receiver {
 public:
  explicit Download(const RemoteObject& object) : object_(object) {}

  void begin(const ResponseHead& head) override {
    check_is_whole(head);
    object_.check_unchanged(head);
    file = OutputFile::temporary();
  }
  bool take(std::span<const std::byte> piece) override {
    file->append(piece);
    return true;
  }

  std::shared_ptr<OutputFile> file;

 private:
  const RemoteObject& object_;
};

RemoteObject::RemoteObject(const RemoteStore& store, const Address& address, InputUse use,
                           const ReadContext& context)
    : store_(store), address_(store.locate(address, context)) {
  auto [head, start] = store.read_start(address_, 1, context, true);
  if (head.is_settling()) {
    pause_for(std::chrono::seconds(1), context);
    std::tie(head, start) = store.read_start(address_, 1, context, true);
  }
  size_ = head.object_size().value_or(0);
  // A server that calls every moment the time of the last change names no version.
  version_ = head.is_settling() && head.etag.empty() ? 0 : head.version();
  is_encoded_ = head.is_gzipped && start.starts_with('\x1f');
  allows_ranges_ = head.status == 206 && size_ > 0 && version_ != 0 && !is_encoded_;
  Identity identity = store.client().identify(address_, context);
  // The server has just shown this content to these credentials, so the cache outlasts any key.
  const bool is_known_by_content = address_.is_s3() && is_content_hash(head.etag);
  identity_ = std::move(is_known_by_content ? identity.object : identity.of_account);
  if (address.is_hub()) identity_ = store.hub().identity(address);
  key_ = key_of(concat(identity_, '\0', size_, ' ', version_));
  former_identity_ = std::move(identity.former);
  if (!former_identity_.empty()) {
    former_key_ = key_of(concat(former_identity_, '\0', size_, ' ', version_));
  }
  if (use == InputUse::kRandomReads && !allows_ranges_) {
    copy_ = scan(context);
    size_ = copy_->size();
  }
}

bool RemoteObject::try_read(std::int64_t offset, std::span<std::byte> into,
                            const ReadContext& context) const {
  if (copy_) return copy_->try_read(offset, into, context);
  if (store_.cache().find_range(key_, offset, into) ||
      (former_key_ && store_.cache().find_range(*former_key_, offset, into))) {
    context.count({.from_disk_cache = 1});
    return true;
  }
  if (!context.may_wait()) return false;
  read_uncached(offset, into, context);
  keep(offset, into);
  return true;
}

void RemoteObject::read_uncached(std::int64_t offset, std::span<std::byte> into,
                                 const ReadContext& context) const {
  if (copy_) return copy_->read(offset, into);
  fetch(offset, into, context);
  context.count({.from_network = 1});
}

void RemoteObject::keep(std::int64_t offset, std::span<const std::byte> bytes) const {
  if (!copy_) store_.cache().insert_range(key_, offset, bytes);
}

void RemoteObject::discard(std::int64_t offset, std::int64_t length) const {
  store_.cache().erase_range(key_, offset, length);
  if (former_key_) store_.cache().erase_range(*former_key_, offset, length);
}

std::shared_ptr<const ByteSource> RemoteObject::scan(const ReadContext& context) const try {
  if (allows_ranges_) return std::make_shared<ReadAhead>(*this, context);
  Download download(*this);
  check_is_whole(store_.client().get({address_}, download, context));
  if (version_ != 0 && size_ > 0 && !is_encoded_ && download.file->size() != size_) {
    throw StorageError(
        concat("the server sent ", download.file->size(), " of its ", size_, " bytes"));
  }
  return download.file;
} catch (const WriteError& error) {
  throw StorageError(concat("its server gives no ranges, and it cannot be downloaded to a ",
                            "temporary file: ", error.what(), ". Set TMPDIR."));
}

void RemoteObject::fetch(std::int64_t offset, std::span<std::byte> into,
                         const ReadContext& context) const {
  while (!into.empty()) {
    RangeReceiver receiver(*this, offset, into);
    const std::string range = "Range: bytes=" + std::to_string(offset) + '-' +
                              std::to_string(offset + std::ssize(into) - 1);
    const int status = store_.client().get({address_, range, true}, receiver, context).status;
    if (status == 416) refuse_change();
    if (status == 304 || receiver.filled() == 0) {
      throw StorageError("the server sent none of the range that was asked for");
    }
    offset += static_cast<std::int64_t>(receiver.filled());
    into = into.subspan(receiver.filled());
  }
}

void RemoteObject::check_unchanged(const ResponseHead& head) const {
  if (version_ == 0) return;
  // An answer without a version may be a proxy's own page.
  if (head.version() == 0) throw StorageError("the server's answer no longer names a version");
  if (head.version() != version_ || (size_ > 0 && head.object_size().value_or(size_) != size_)) {
    refuse_change();
  }
}

}  // namespace feedline
