#include "io/remote/store.h"

#include <algorithm>
#include <chrono>
#include <set>

#include "core/sample_limits.h"
#include "core/text.h"
#include "io/ascii.h"
#include "io/environment.h"
#include "io/file.h"
#include "io/waiting.h"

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
  ValueReceiver(Value& value, std::int64_t most_bytes) : value_(value), most_bytes_(most_bytes) {}

  bool is_too_large() const { return is_too_large_; }

  void begin(const ResponseHead& head) override {
    unsized_.begin(head);
    is_sized_ = head.length.has_value();
    is_too_large_ = head.length.value_or(0) > most_bytes_;
    if (!is_too_large_) room_ = value_.allocate_bytes(head.length.value_or(0));
  }

  bool take(std::span<const std::byte> piece) override {
    if (is_too_large_) return false;
    if (!is_sized_) {
      check_byte_limit(unsized_.text.size() + piece.size());
      return unsized_.take(piece);
    }
    if (piece.size() > room_.size()) refuse_length();
    if (piece.data() != room_.data()) std::ranges::copy(piece, room_.begin());
    room_ = room_.subspan(piece.size());
    return true;
  }

  std::span<std::byte> room() override { return room_; }

  void finish() {
    if (!room_.empty()) refuse_length();
    if (!is_sized_) value_.set_bytes(unsized_.text);
  }

 private:
  [[noreturn]] static void refuse_length() {
    throw StorageError("the server sent another number of bytes than it announced");
  }

  Value& value_;
  std::int64_t most_bytes_;
  bool is_too_large_ = false;
  bool is_sized_ = false;
  std::span<std::byte> room_;
  TextReceiver unsized_;
};

class StartReceiver final : public Receiver {
 public:
  explicit StartReceiver(std::size_t count) : count_(count) {}

  void begin(const ResponseHead& /*head*/) override { text.clear(); }
  bool take(std::span<const std::byte> piece) override {
    return text.append(reinterpret_cast<const char*>(piece.data()), piece.size()).size() <= count_;
  }

  std::string text;

 private:
  std::size_t count_;
};

/// With its parameters sorted, as a signature needs them.
Address page_address(const Address& start, bool is_deep, const std::string& token) {
  const std::string prefix = "prefix=" + ascii::percent_encode(start.path.substr(1));
  const std::string delimiter = is_deep ? "" : "delimiter=%2F&";
  const auto resume = [&](const char* name) {
    return token.empty() ? "" : name + ascii::percent_encode(token) + '&';
  };
  Address page = {start.scheme, "", start.host, "/", ""};
  page.query = start.scheme == "az"
                   ? concat("comp=list&", delimiter, resume("marker="),
                            start.path == "/" ? "" : prefix + '&', "restype=container")
                   : concat(resume("continuation-token="), delimiter,
                            "encoding-type=url&list-type=2&", prefix);
  return page;
}

constexpr std::string_view kEtagCondition = "If-None-Match: ";

/// The top bit is set, so that no entry of release 0.1.0 has it.
std::uint64_t credentials_of(const Identity& identity) {
  return key_of(identity.credentials).low | std::uint64_t{1} << 63U;
}

/// Empty if it has none.
std::string_view etag_of(const CachedObject& known) {
  const std::string_view condition = known.condition.data();
  return condition.starts_with(kEtagCondition) ? condition.substr(kEtagCondition.size()) : "";
}

/// Whether a 304 stands for these very bytes. To a date it only says "nothing newer", which is not
/// enough for an entry that other credentials fetched.
bool confirms(const ResponseHead& head, const CachedObject& known, std::uint64_t credentials) {
  return !etag_of(known).empty() || known.credentials == credentials ||
         version_of(head.last_modified) == known.version;
}

/// Tells error pages and the usual formats that are cut short, without decoding anything.
bool may_be_whole_file(std::span<const std::byte> bytes) {
  constexpr std::size_t kStartBytes = 64;
  const std::string_view file(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (file.starts_with("\xff\xd8")) return file.rfind("\xff\xd9") != std::string_view::npos;
  if (file.starts_with("\x89PNG")) return file.rfind("IEND") != std::string_view::npos;
  const bool is_pnm = file.size() > 2 && file[0] == 'P' && file[1] >= '1' && file[1] <= '7';
  const auto is_binary = [](unsigned char byte) { return byte < '\t' || byte == 0xff; };
  return is_pnm || file.starts_with("NIST_1A") ||
         std::ranges::any_of(file.substr(0, kStartBytes), is_binary);
}

CachedObject describe(const ResponseHead& head, std::int64_t asked_ns, std::uint64_t credentials) {
  CachedObject known = {.checked_ns = asked_ns, .credentials = credentials};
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
      hub_(settings_.hub,
           [this](const Address& address, const ReadContext& context) {
             return fetch_text(address, context);
           }),
      client_([this] { return Client(settings_); }),
      cache_([folder = CacheFolder(options.cache_dir), limit = remote_limit(options.cache_limit)] {
        return RemoteCache(folder, limit);
      }) {}

std::optional<RemoteStore::Cached> RemoteStore::find(const Address& address,
                                                     const Identity& identity) const {
  if (!cache_->is_on()) return std::nullopt;
  const ContentKey own = key_of(identity.of_account);
  if (const std::optional<CachedObject> known = cache_->find(own)) return Cached{own, *known};
  if (!identity.former.empty()) {
    const ContentKey former = key_of(identity.former);
    if (const std::optional<CachedObject> known = cache_->find(former))
      return Cached{former, *known};
  }
  if (!address.is_s3() || identity.of_account == identity.object) return std::nullopt;
  // What release 0.1.0 kept for any account serves this one, once the server confirms the content.
  const ContentKey common = key_of(identity.object);
  const std::optional<CachedObject> known = cache_->find(common);
  if (!known || !is_content_hash(etag_of(*known))) return std::nullopt;
  return Cached{common, *known};
}

std::optional<ReadStatus> RemoteStore::read_file(const Address& address, Value& value,
                                                 ContentRecord& record, const ReadContext& context,
                                                 std::uint64_t listed_version,
                                                 std::int64_t most_bytes) const {
  if (!address.is_hub())
    return read_located_file(address, value, record, context, listed_version, false, most_bytes);
  if (const std::optional<std::string> path = find_download(address, context)) {
    const File file(*path);
    if (file.size() > most_bytes) return std::nullopt;
    return file.try_read(0, value.allocate_bytes(file.size()), context) ? ReadStatus::kDone
                                                                        : ReadStatus::kWouldWait;
  }
  return read_located_file(locate(address, context), value, record, context, 0, true, most_bytes);
}

std::optional<ReadStatus> RemoteStore::read_located_file(
    const Address& address, Value& value, ContentRecord& record, const ReadContext& context,
    std::uint64_t listed_version, bool is_fixed, std::int64_t most_bytes) const {
  const Identity identity = cache_->is_on() ? client_->identify(address, context) : Identity();
  const std::uint64_t credentials = credentials_of(identity);
  const std::int64_t now = unix_nanoseconds();
  std::optional<ResponseHead> head;
  if (std::optional<Cached> cached = find(address, identity)) {
    CachedObject& known = cached->object;
    bool is_valid = known.credentials == credentials &&
                    (is_fixed || (listed_version != 0 && known.version == listed_version) ||
                     (known.checked_ns >= opened_ns_ && known.checked_ns <= unix_nanoseconds()));
    if (!is_valid) {
      if (!context.may_wait()) return ReadStatus::kWouldWait;
      head = download(address, known.condition.data(), value, context, most_bytes);
      if (!head) return std::nullopt;
      is_valid = head->status == 304 && confirms(*head, known, credentials);
      known.checked_ns = now;
      known.credentials = credentials;
      if (is_valid) cache_->update(cached->key, known);
    }
    if (is_valid && cache_->read(cached->key, known, value.allocate_bytes(known.size))) {
      if (may_be_whole_file(value.bytes())) {
        context.count({.from_disk_cache = 1});
        record.check(known.version, value.bytes());
        return ReadStatus::kDone;
      }
      cache_->erase(cached->key);
    }
  }
  if (!context.may_wait()) return ReadStatus::kWouldWait;
  if (!head || head->status != 200) head = download(address, "", value, context, most_bytes);
  if (!head) return std::nullopt;
  if (!may_be_whole_file(value.bytes()))
    return ReadStatus::kDone;  // The decoder will say what it is.
  const CachedObject fetched = describe(*head, now, credentials);
  record.check(fetched.version, value.bytes());
  if (cache_->is_on()) {
    cache_->insert(key_of(identity.of_account), fetched, value.bytes());
  }
  return ReadStatus::kDone;
}

void RemoteStore::discard(const Address& address) const {
  if (find_download(address, {})) return;
  const Address located = locate(address, {});
  const std::optional<Cached> cached = find(located, client_->identify(located, {}));
  if (cached) cache_->erase(cached->key);
}

std::optional<ResponseHead> RemoteStore::download(const Address& address,
                                                  const std::string& condition, Value& value,
                                                  const ReadContext& context,
                                                  std::int64_t most_bytes) const try {
  ValueReceiver receiver(value, most_bytes);
  ResponseHead head = client_->get({address, condition}, receiver, context);
  if (head.status == 304 && !condition.empty()) return head;
  check_is_whole(head);
  if (receiver.is_too_large()) return std::nullopt;
  receiver.finish();
  context.count({.from_network = 1});
  return head;
} catch (const ObjectDenied&) {
  if (!may_be_missing(address, context)) throw;
  throw NoSuchObject(
      "it is missing, or may not be read (HTTP 403 AccessDenied). Other objects of its bucket can "
      "be read, and S3 tells the two apart only for those who may list it");
}

bool RemoteStore::may_be_missing(const Address& denied, const ReadContext& context) const {
  try {
    read_text(page_address(denied, false, ""), context);
    return false;
  } catch (const AccessRefused&) {
    // A loader's first reads run side by side, and this one may have been the first to end.
    const bool has_company = context.stop_token().stop_possible();
    const Clock::time_point end = Clock::now() + settings_.timeout / 10;
    while (has_company && !client_->last_read_beside(denied) && Clock::now() < end) {
      pause_for(kWaitSlice, context);
    }
  }
  const std::optional<Address> other = client_->last_read_beside(denied);
  try {
    if (other) read_start(*other, 1, context);
  } catch (const AccessRefused&) {
    return false;
  }
  return other.has_value();
}

std::optional<std::string> RemoteStore::find_download(const Address& address,
                                                      const ReadContext& context) const {
  return address.is_hub() ? hub_.find_download(address, context) : std::nullopt;
}

Address RemoteStore::locate(const Address& address, const ReadContext& context) const {
  return address.is_hub() ? hub_.locate(address, context) : address;
}

void RemoteStore::pin(const Address& address) const {
  if (address.is_hub()) hub_.pin(address);
}

std::pair<ResponseHead, std::string> RemoteStore::fetch_text(const Address& address,
                                                             const ReadContext& context) const {
  TextReceiver receiver;
  ResponseHead head = client_->get({address}, receiver, context);
  check_is_whole(head);
  return {std::move(head), std::move(receiver.text)};
}

std::string RemoteStore::read_text(const Address& address, const ReadContext& context) const {
  if (const std::optional<std::string> path = find_download(address, context)) {
    const File file(*path);
    return file.read_text(0, file.size());
  }
  return fetch_text(locate(address, context), context).second;
}

bool RemoteStore::exists(const Address& address) const try {
  if (address.is_hub() && settings_.hub.is_offline()) return find_download(address, {}).has_value();
  read_start(address, 1, {});
  return true;
} catch (const NoSuchObject&) {
  return false;
}

std::pair<ResponseHead, std::string> RemoteStore::read_start(const Address& address,
                                                             std::size_t count,
                                                             const ReadContext& context,
                                                             bool remembers_redirect) const {
  if (const std::optional<std::string> path = find_download(address, context)) {
    return {{}, File(*path).read_text(0, static_cast<std::int64_t>(count))};
  }
  StartReceiver receiver(count);
  ResponseHead head = client_->get(
      {locate(address, context), concat("Range: bytes=0-", count - 1), remembers_redirect},
      receiver, context);
  return {std::move(head), std::move(receiver.text)};
}

ListingPage RemoteStore::list(const Address& start, bool is_deep,
                              const ReadContext& context) const {
  if (start.is_hub()) return hub_.list(start, is_deep, context);
  const auto check_key = [prefix = start.path.substr(1)](const std::string& key) {
    if (!key.starts_with(prefix)) throw StorageError("the server lists what was not asked for");
  };
  ListingPage all;
  std::set<std::string> tokens;
  std::string token;
  do {
    if (!tokens.insert(token).second) throw StorageError("the server's listing goes in a circle");
    const std::string xml = read_text(page_address(start, is_deep, token), context);
    std::optional<ListingPage> page =
        start.scheme == "az" ? parse_blob_listing(xml) : parse_listing(xml);
    if (!page) {
      throw StorageError("the server's answer is no listing. Check the endpoint setting.");
    }
    for (ListedObject& object : page->objects) {
      check_key(all.objects.emplace_back(std::move(object)).key);
    }
    for (std::string& folder : page->folders)
      check_key(all.folders.emplace_back(std::move(folder)));
    token = page->next_token;
  } while (!token.empty());
  return all;
}

}  // namespace feedline
