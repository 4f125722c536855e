#include "io/remote/client.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "io/environment.h"
#include "io/remote/gzip_receiver.h"
#include "io/remote/s3_xml.h"
#include "io/remote/trust.h"

namespace feedline {
namespace {

constexpr int kMostReroutes = 10;
/// A region, then keys, and once more for keys that expired meanwhile.
constexpr int kMostLessons = 3;
constexpr int kOverloadsPerTarget = 5;

bool is_answer(int status) {
  return status == 200 || status == 206 || status == 304 || status == 416;
}

bool is_transient(int status, const std::string& code) {
  return status == 408 || status == 425 || status == 429 || (status >= 500 && status != 501) ||
         code == "RequestTimeout";
}

/// Two accounts may be sent to different places.
std::string redirect_key(const Address& from) {
  return from.user + '@' + from.url();
}

/// For a request whose status is all that matters.
class NoReceiver final : public Receiver {
 public:
  void begin(const ResponseHead& /*head*/) override {}
  bool take(std::span<const std::byte> /*piece*/) override { return false; }
};

}  // namespace

/// One call of get(), from its first request to its last.
class Client::Call {
 public:
  Call(Client& client, const Get& get, Receiver& receiver, const ReadContext& context)
      : client_(client),
        get_(get),
        receiver_(receiver),
        context_(context),
        service_(client.service_of(get.address)) {
    if (get.remembers_redirect) target_ = client.find_redirect(get.address);
    is_remembered_ = is_resolved_ = target_.has_value();
  }

  ResponseHead run() {
    choose_route();
    RetryTimer timer(server(), client_.settings_.timeout, client_.outages_, context_);
    for (;; choose_route()) {
      timer.start_try();
      Reply reply = send(timer);
      if (is_answer(reply.head.status)) {
        timer.note_answer();
        if (withholds_range()) {  // The Hub has this file itself.
          target_ = route_.request.address;
          is_resolved_ = true;
          continue;
        }
        if (get_.remembers_redirect && target_ && !is_remembered_) {
          client_.set_redirect(get_.address, target_);
        }
        if (get_.address.is_s3() && get_.address.query.empty()) client_.note_read(get_.address);
        return std::move(reply.head);
      }
      if (reroute(reply)) continue;
      timer.back_off(transient_fault(reply),
                     is_out_of_quota(reply.head) ? std::nullopt : reply.head.retry_after_seconds);
      // A resolve is scarcer than a read, but another may lead to a better server.
      if (is_overloaded(reply.head) && ++overloads_ % kOverloadsPerTarget != 0) continue;
      forget_target();
      reroutes_ = 0;
    }
  }

 private:
  static bool is_overloaded(const ResponseHead& head) {
    return head.status == 429 || head.status == 503;
  }
  static bool is_out_of_quota(const ResponseHead& head) {
    return head.status == 429 && head.quota_reset_seconds;
  }

  std::string server() const { return route_.request.address.origin(); }
  bool is_at_hub() const { return client_.settings_.hub.is_on_hub(route_.request.address); }
  bool wants_range() const { return get_.header.starts_with("Range:"); }
  bool withholds_range() const {
    return wants_range() && !is_resolved_ &&
           client_.settings_.hub.is_resolver(route_.request.address);
  }

  void choose_route() {
    if (service_ != nullptr && !target_) {
      route_ = service_->route(get_.address, get_.header, context_);
    } else {
      route_ = {.request = {target_.value_or(get_.address)}, .ca_file = route_.ca_file};
      const bool takes_token = is_at_hub() && route_.request.address.user.empty();
      if (const std::string token = takes_token ? client_.hub_token() : ""; !token.empty()) {
        route_.credentials = {.token = token};
        route_.request.headers.push_back("Authorization: Bearer " + token);
      }
    }
    if (!get_.header.empty() && !withholds_range()) route_.request.headers.push_back(get_.header);
  }

  Reply send(RetryTimer& timer) {
    Trust& trust =
        client_.trust_in(route_.ca_file.empty() ? client_.settings_.ca_file : route_.ca_file);
    Throttle::Permit permit(client_.throttle_, server(),
                            [&](bool is_paused) { timer.hold(is_paused); });
    NoReceiver no_one;
    GzipReceiver decoder(receiver_);
    // A range is one of the bytes as they are stored.
    Receiver& receiver = withholds_range() ? no_one : wants_range() ? receiver_ : decoder;
    Reply reply = transfer(trust, receiver, timer);
    if (is_answer(reply.head.status)) decoder.finish();
    if (is_overloaded(reply.head)) permit.note_overload();
    if (is_out_of_quota(reply.head)) pause_server(permit, *reply.head.quota_reset_seconds);
    return reply;
  }

  /// A request that straggles is dropped and sent again, twice at most. At thousands of requests a
  /// second, a second one straggles too every few seconds.
  Reply transfer(Trust& trust, Receiver& receiver, RetryTimer& timer) {
    const std::string name = server();
    for (int resends_left = 2;; --resends_left) {
      const Clock::time_point start = Clock::now();
      std::optional<Clock::duration> latency;
      bool straggles = false;
      Reply reply =
          client_.connections_->send(route_.request, trust, receiver, [&](std::int64_t got) {
            const Clock::duration waited = Clock::now() - start;
            if (got > 0 && !latency) latency = waited;
            straggles =
                resends_left > 0 && got == 0 && client_.stragglers_.should_resend(name, waited);
            return !straggles && timer.keep_waiting(got);
          });
      if (straggles) continue;
      if (is_answer(reply.head.status))
        client_.stragglers_.note_answer(name, latency.value_or(Clock::now() - start));
      return reply;
    }
  }

  void pause_server(Throttle::Permit& permit, std::int64_t reset_seconds) const {
    constexpr std::int64_t kLongest = 600;
    constexpr std::int64_t kWorthTelling = 10;
    // The server rounds down.
    permit.pause_server(std::chrono::seconds(std::min(reset_seconds, kLongest) + 1));
    if (reset_seconds < kWorthTelling) return;
    context_.warn(concat("the rate limit of ", server(), " is used up, and reads wait for it.",
                         is_at_hub() && !route_.credentials ? " HF_TOKEN raises it." : ""));
  }

  void forget_target() {
    if (std::exchange(is_remembered_, false)) client_.set_redirect(get_.address, std::nullopt);
    target_.reset();
    is_resolved_ = false;
  }

  /// Whether to send again at once: to another address, or with other credentials.
  bool reroute(const Reply& reply) {
    if (is_overloaded(reply.head)) return false;
    if (is_remembered_) {  // It may have expired.
      forget_target();
      return true;
    }
    if (!reply.fault.empty()) return false;
    if (lessons_ < kMostLessons && learn(reply)) {
      ++lessons_;
      return true;
    }
    if (reply.redirect.empty()) return false;
    if (++reroutes_ > kMostReroutes) throw StorageError(server() + " redirects without end");
    follow(reply.redirect);
    return true;
  }

  bool learn(const Reply& refusal) {
    if (service_ != nullptr && !target_)
      return service_->learn(get_.address, route_, refusal, context_);
    return refusal.head.status == 401 && is_at_hub() && route_.request.address.user.empty() &&
           client_.hub_token(true) != route_.credentials.value_or(Credentials()).token;
  }

  /// A password goes only to the server that it was given for, and a signature nowhere.
  void follow(const std::string& location) try {
    const bool was_encrypted = route_.request.address.scheme == "https";
    Address next = Address::parse(location);
    if (!next.is_http()) throw ConfigError("it is no HTTP address");
    if (was_encrypted && next.scheme != "https") throw ConfigError("it is not encrypted");
    next.user = next.origin() == get_.address.origin() ? get_.address.user : "";
    target_ = std::move(next);
  } catch (const ConfigError& error) {
    throw StorageError(concat("a redirect from ", server(), " is not followed: ", error.what()));
  }

  /// Says what went wrong, or throws if another try would not mend it.
  std::string transient_fault(const Reply& reply) const {
    if (!reply.fault.empty()) {
      if (reply.is_transient) return reply.fault;
      throw StorageError(concat(server(), ": ", reply.fault));
    }
    const int status = reply.head.status;
    const ErrorPage page = parse_error_page(reply.error_page);
    const std::string& code = page.code.empty() ? reply.head.error_code : page.code;
    const std::string answer = concat("HTTP ", status, code.empty() ? "" : " ", code);
    if (is_transient(status, code)) return "it answered " + answer;
    if (status == 404 || status == 410) {
      throw NoSuchObject(concat("the server has no such object (", answer, ")"));
    }
    const std::string refusal =
        concat(server(), " refused the request (", answer, ")", advice(status, code));
    if (get_.address.is_s3() && get_.address.query.empty() && code == "AccessDenied") {
      if (!page.blames_listing) throw ObjectDenied(refusal);
      throw NoSuchObject(concat("the server has no such object (", answer, ", for a listing)"));
    }
    throw AccessRefused(refusal);
  }

  std::string advice(int status, const std::string& code) const {
    if (service_ != nullptr && !target_) return ". " + service_->advice(route_);
    if (status != 401 && status != 403) return "";
    if (!is_at_hub()) return ". Check the address's credentials.";
    return concat(
        code == "GatedRepo" ? ". The repository is gated: accept its terms on the Hub, and "
                            : ". Check the repository's name. If it is private, ",
        route_.credentials ? "check the token's rights." : "set HF_TOKEN or run `hf auth login`.");
  }

  Client& client_;
  const Get& get_;
  Receiver& receiver_;
  const ReadContext& context_;
  Service* service_;
  Route route_;
  std::optional<Address> target_;  // Where redirects have led.
  bool is_remembered_ = false;     // Whether those were an earlier call's.
  bool is_resolved_ = false;       // Whether the target is known to give the object itself.
  int reroutes_ = 0;
  int lessons_ = 0;
  int overloads_ = 0;
};

ClientSettings::ClientSettings(Clock::duration read_timeout)
    : timeout(read_timeout),
      ca_file(variable("CURL_CA_BUNDLE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")),
      ca_folder(variable("SSL_CERT_DIR")) {}

Client::Client(const ClientSettings& settings)
    : settings_(settings),
      s3_(settings.aws, settings.timeout),
      google_(settings.google, settings.timeout),
      azure_(settings.azure, settings.timeout),
      connections_(Connections::shared()) {}

Client::~Client() = default;

ResponseHead Client::get(const Get& request, Receiver& receiver, const ReadContext& context) {
  return Call(*this, request, receiver, context).run();
}

Service* Client::service_of(const Address& address) {
  if (address.scheme == "gs") return &google_;
  if (address.scheme == "az") return &azure_;
  return address.is_s3() ? &s3_ : nullptr;
}

Identity Client::identify(const Address& address, const ReadContext& context) {
  Service* service = service_of(address);
  BucketReader reader = service != nullptr
                            ? service->reader(context)
                            : BucketReader{"", address.account(), address.user + address.query};
  if (settings_.hub.is_on_hub(address)) reader.credentials += hub_token();
  const std::string object =
      service != nullptr ? reader.endpoint + address.shown() : address.identity();
  // The object serves as the salt.
  const auto hide = [&](const std::string& secret) {
    return secret.empty() ? secret : '\0' + hash_secret(object + '\0' + secret);
  };
  Identity identity = {object, object + hide(reader.account), hide(reader.credentials)};
  if (!address.query.empty() && address.user.empty() && address.former_identity() != object) {
    identity.former = address.former_identity();
  }
  return identity;
}

std::string Client::hub_token(bool reads_again) {
  const MutexLock lock(mutex_);
  if (!hub_token_ || reads_again) hub_token_ = settings_.hub.read_token();
  return *hub_token_;
}

void Client::note_read(const Address& address) {
  const MutexLock lock(mutex_);
  last_read_[address.host] = address.path;
}

std::optional<Address> Client::last_read_beside(const Address& address) {
  const MutexLock lock(mutex_);
  const auto found = last_read_.find(address.host);
  if (found == last_read_.end() || found->second == address.path) return std::nullopt;
  return Address{address.scheme, "", address.host, found->second, ""};
}

Trust& Client::trust_in(const std::string& ca_file) {
  const MutexLock lock(mutex_);
  std::unique_ptr<Trust>& trust = trusts_[ca_file];
  if (!trust) trust = std::make_unique<Trust>(ca_file, settings_.ca_folder);
  return *trust;
}

std::optional<Address> Client::find_redirect(const Address& from) {
  const MutexLock lock(mutex_);
  const auto found = redirects_.empty() ? redirects_.end() : redirects_.find(redirect_key(from));
  return found == redirects_.end() ? std::nullopt : std::optional(found->second);
}

void Client::set_redirect(const Address& from, std::optional<Address> to) {
  const MutexLock lock(mutex_);
  if (to) {
    redirects_[redirect_key(from)] = std::move(*to);
  } else {
    redirects_.erase(redirect_key(from));
  }
}

}  // namespace feedline
