#include "io/remote/client.h"

#include <utility>

#include "core/text.h"
#include "io/environment.h"
#include "io/remote/s3_xml.h"
#include "io/remote/trust.h"

namespace feedline {
namespace {

constexpr int kMostReroutes = 10;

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

}  // namespace

/// One call of get(), from its first request to its last.
class Client::Call {
 public:
  Call(Client& client, const Get& get, Receiver& receiver)
      : client_(client), get_(get), receiver_(receiver) {
    if (get.address.is_s3()) s3_ = client.s3_.config_for(get.address.host);
    if (get.remembers_redirect) target_ = client.find_redirect(get.address);
    is_remembered_ = target_.has_value();
  }

  ResponseHead run(const ReadContext& context) {
    RetryTimer timer(server(), client_.settings_.timeout, client_.outages_, context);
    while (true) {
      timer.start_try();
      Reply reply = send([&](std::int64_t got) { return timer.keep_waiting(got); });
      if (is_answer(reply.head.status)) {
        timer.note_answer();
        if (get_.remembers_redirect && target_ && !is_remembered_) {
          client_.set_redirect(get_.address, target_);
        }
        return std::move(reply.head);
      }
      if (reroute(reply)) continue;
      timer.back_off(transient_fault(reply), reply.head.retry_after_seconds);
      target_.reset();
      reroutes_ = 0;
    }
  }

 private:
  std::string server() const {
    return (s3_ ? s3_->settings->locate(get_.address, s3_->region) : get_.address).origin();
  }

  Reply send(const KeepWaiting& keep_waiting) {
    Request request = target_ ? Request{*target_}
                      : s3_   ? s3_->request_for(get_.address)
                              : Request{get_.address};
    if (!get_.header.empty()) request.headers.push_back(get_.header);
    const bool has_own_trust = s3_ && !s3_->settings->ca_bundle.empty();
    Trust& trust =
        client_.trust_in(has_own_trust ? s3_->settings->ca_bundle : client_.settings_.ca_file);
    return client_.connections_->send(request, trust, receiver_, keep_waiting);
  }

  /// Whether to send again at once: to another address, or with other S3 settings.
  bool reroute(const Reply& reply) {
    if (std::exchange(is_remembered_, false)) {  // It may have expired.
      target_.reset();
      client_.set_redirect(get_.address, std::nullopt);
      return true;
    }
    if (!reply.fault.empty()) return false;
    if (s3_ && !target_ && client_.s3_.learn(get_.address.host, *s3_, reply.head)) {
      s3_ = client_.s3_.config_for(get_.address.host);
    } else if (!reply.redirect.empty()) {
      follow(reply.redirect);
    } else {
      return false;
    }
    if (++reroutes_ > kMostReroutes) throw StorageError(server() + " redirects without end");
    return true;
  }

  /// A password goes only to the server that it was given for, and a signature nowhere.
  void follow(const std::string& location) try {
    const bool was_encrypted = (target_ ? target_->origin() : server()).starts_with("https:");
    Address next = Address::parse(location);
    if (next.is_s3()) throw ConfigError("it is no HTTP address");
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
      throw StorageError(concat(target_ ? target_->origin() : server(), ": ", reply.fault));
    }
    const int status = reply.head.status;
    const std::string code = parse_error_code(reply.error_page);
    const std::string answer = concat("HTTP ", status, code.empty() ? "" : " ", code);
    if (is_transient(status, code)) return "it answered " + answer;
    if (status == 404 || status == 410) {
      throw NoSuchObject(concat("the server has no such object (", answer, ")"));
    }
    throw AccessRefused(concat(server(), " refused the request (", answer, ")", advice(status)));
  }

  const char* advice(int status) const {
    if (!s3_) return status == 401 || status == 403 ? ". Check the address's credentials." : "";
    return s3_->settings->keys
               ? ". Check the AWS keys, their rights, and this machine's clock."
               : ". It was not signed: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
                 "AWS_PROFILE. An instance's role is not looked up.";
  }

  Client& client_;
  const Get& get_;
  Receiver& receiver_;
  std::optional<S3Session::Config> s3_;
  std::optional<Address> target_;  // Where redirects have led.
  bool is_remembered_ = false;     // Whether those were an earlier call's.
  int reroutes_ = 0;
};

ClientSettings::ClientSettings(Clock::duration read_timeout)
    : timeout(read_timeout),
      ca_file(variable("CURL_CA_BUNDLE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")),
      ca_folder(variable("SSL_CERT_DIR")) {}

Client::Client(const ClientSettings& settings)
    : settings_(settings), s3_(settings.aws), connections_(Connections::shared()) {}

Client::~Client() = default;

ResponseHead Client::get(const Get& request, Receiver& receiver, const ReadContext& context) {
  return Call(*this, request, receiver).run(context);
}

Identity Client::identify(const Address& address) {
  std::string object = address.is_s3() ? address.shown() : address.identity();
  std::string account = address.account();
  std::string credentials = address.user + address.query;
  if (address.is_s3()) {
    const std::shared_ptr<const S3Settings> settings = s3_.config_for(address.host).settings;
    if (settings->endpoint) object.insert(0, settings->endpoint->shown());
    if (const std::optional<AwsKeys>& keys = settings->keys) {
      account = account_of_key(keys->id);
      credentials = keys->id + '\0' + keys->secret + '\0' + keys->session_token;
    }
  }
  // The object serves as the salt.
  const auto hide = [&](const std::string& secret) {
    return secret.empty() ? secret : '\0' + hash_secret(object + '\0' + secret);
  };
  return {object, object + hide(account), hide(credentials)};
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
