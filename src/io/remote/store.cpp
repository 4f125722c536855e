#include "io/remote/store.h"

#include <algorithm>
#include <chrono>

#include "core/read_scope.h"
#include "core/sample_limits.h"
#include "core/text.h"
#include "io/ascii.h"
#include "io/cache_folder.h"
#include "io/environment.h"

namespace feedline {
namespace {

Clock::duration choose_timeout(std::optional<double> given) {
  constexpr const char* kName = "FEEDLINE_REMOTE_TIMEOUT";
  constexpr double kDefault = 30;
  constexpr double kAsGoodAsForEver = 1e9;
  double timeout = given.value_or(kDefault);
  if (const std::string text = variable(kName); !given && !text.empty()) {
    timeout = ascii::parse<double>(text).value_or(0);
  }
  if (!(timeout > 0)) {
    throw ConfigError(concat(given ? "timeout" : kName, " must be a number of seconds above 0"));
  }
  return std::chrono::duration_cast<Clock::duration>(
      std::chrono::duration<double>(std::min(timeout, kAsGoodAsForEver)));
}

std::int64_t unix_nanoseconds() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

class TextReceiver final : public Receiver {
 public:
  void begin(const ResponseHead& head) override {
    check_is_whole(head);
    text.clear();
  }

  bool take(std::span<const std::byte> piece) override {
    constexpr std::size_t kLongest = std::size_t{8} << 30U;
    if (text.size() > kLongest) throw DataError("it is larger than 8 GiB");
    text.append(reinterpret_cast<const char*>(piece.data()), piece.size());
    return true;
  }

  std::string text;
};

/// Writes straight into the value, if the server says how much will come.
class ValueReceiver final : public Receiver {
 public:
  explicit ValueReceiver(Value& value) : value_(value) {}

  void begin(const ResponseHead& head) override {
    unsized_.begin(head);
    is_sized_ = head.length.has_value();
    room_ = value_.allocate_bytes(head.length.value_or(0));
  }

  bool take(std::span<const std::byte> piece) override {
    if (!is_sized_) {
      check_byte_limit(unsized_.text.size() + piece.size());
      return unsized_.take(piece);
    }
    if (piece.size() > room_.size()) refuse_length();
    std::copy(piece.begin(), piece.end(), room_.begin());
    room_ = room_.subspan(piece.size());
    return true;
  }

  void finish() {
    if (!room_.empty()) refuse_length();
    if (!is_sized_) value_.set_bytes(unsized_.text);
  }

 private:
  [[noreturn]] static void refuse_length() {
    throw StorageError("the server sent another number of bytes than it announced");
  }

  Value& value_;
  bool is_sized_ = false;
  std::span<std::byte> room_;
  TextReceiver unsized_;
};

class Glance final : public Receiver {
 public:
  void begin(const ResponseHead& /*head*/) override { seen_ = 0; }
  bool take(std::span<const std::byte> piece) override { return (seen_ += piece.size()) <= 1; }

 private:
  std::size_t seen_ = 0;
};

CachedObject describe(const ResponseHead& head, std::int64_t asked_ns) {
  CachedObject known = {.checked_ns = asked_ns};
  if (head.is_settling()) return known;  // The next run will fetch it again.
  known.version = head.version();
  const std::string condition = head.condition();
  if (condition.size() < known.condition.size())
    condition.copy(known.condition.data(), condition.size());
  return known;
}

}  // namespace

void check_is_whole(const ResponseHead& head) {
  if (head.status != 200) {
    throw StorageError(concat("the server answered HTTP ", head.status, " for a whole object"));
  }
}

RemoteStore::RemoteStore(const RemoteOptions& options)
    : settings_(choose_timeout(options.timeout)),
      opened_ns_(unix_nanoseconds()),
      client_([this] { return Client(settings_); }),
      cache_([folder = resolve_cache_folder(options.cache_dir),
              limit = remote_limit(options.cache_limit)] { return RemoteCache(folder, limit); }) {}

void RemoteStore::read(const Address& address, Value& value, std::uint64_t listed_version) const {
  if (!cache_->is_on()) {
    download(address, "", value);
    return;
  }
  const ContentKey key = RemoteCache::key_of(client_->identity(address));
  const std::int64_t now = unix_nanoseconds();
  if (std::optional<CachedObject> known = cache_->find(key)) {
    const bool is_fresh =
        (listed_version != 0 && known->version == listed_version) ||
        (known->checked_ns >= opened_ns_ && known->checked_ns <= unix_nanoseconds());
    if (!is_fresh) {
      const ResponseHead head = download(address, known->condition.data(), value);
      if (head.status == 200) return cache_->insert(key, describe(head, now), value.bytes());
      known->checked_ns = now;
      cache_->update(key, *known);
    }
    if (cache_->read(key, *known, value.allocate_bytes(known->size))) {
      ++read_terms().from_disk_cache;
      return;
    }
  }
  const ResponseHead head = download(address, "", value);
  cache_->insert(key, describe(head, now), value.bytes());
}

ResponseHead RemoteStore::download(const Address& address, const std::string& condition,
                                   Value& value) const {
  ValueReceiver receiver(value);
  ResponseHead head = client_->get({address, condition}, receiver);
  if (head.status == 304 && !condition.empty()) return head;
  check_is_whole(head);
  receiver.finish();
  ++read_terms().from_network;
  return head;
}

std::string RemoteStore::read_text(const Address& address) const {
  TextReceiver receiver;
  check_is_whole(client_->get({address}, receiver));
  return std::move(receiver.text);
}

bool RemoteStore::exists(const Address& address) const try {
  probe(address);
  return true;
} catch (const NoSuchObject&) {
  return false;
}

ResponseHead RemoteStore::probe(const Address& address, bool remembers_redirect) const {
  Glance receiver;
  return client_->get({address, "Range: bytes=0-0", remembers_redirect}, receiver);
}

}  // namespace feedline
