#include "io/remote/client.h"

#include <utility>

#include "core/read_scope.h"
#include "core/text.h"
#include "io/environment.h"
#include "io/remote/s3_xml.h"
#include "io/remote/signature.h"
#include "io/remote/trust.h"

namespace feedline {
namespace {

constexpr int kMostDetours = 10;

bool is_answer(int status) {
  return status == 200 || status == 206 || status == 304 || status == 416;
}

bool may_pass(int status, const std::string& code) {
  return status == 408 || status == 425 || status == 429 || (status >= 500 && status != 501) ||
         code == "RequestTimeout";
}

/// Two accounts may be sent to different places.
std::string shortcut_key(const Address& from) {
  return from.user + '@' + from.url();
}

}  // namespace

/// One call of get(), from its first request to its last.
class Client::Errand {
 public:
  Errand(Client& client, const Wish& wish, Receiver& receiver)
      : client_(client), wish_(wish), receiver_(receiver) {
    if (wish.address.is_s3()) s3_ = client.s3_.terms_for(wish.address.host);
    if (wish.remembers_redirect) target_ = client.find_shortcut(wish.address);
    is_shortcut_ = target_.has_value();
  }

  ResponseHead run() {
    Patience patience(server(), client_.settings_.timeout, client_.outages_);
    while (true) {
      patience.start_try();
      Reply reply = send([&](std::int64_t got) { return patience.keep_waiting(got); });
      if (is_answer(reply.head.status)) {
        patience.note_answer();
        if (wish_.remembers_redirect && target_ && !is_shortcut_) {
          client_.set_shortcut(wish_.address, target_);
        }
        return std::move(reply.head);
      }
      if (take_detour(reply)) continue;
      patience.back_off(passing_fault(reply), reply.head.retry_after_seconds);
      target_.reset();
      detours_ = 0;
    }
  }

 private:
  std::string server() const {
    return (s3_ ? s3_->settings->locate(wish_.address, s3_->region) : wish_.address).origin();
  }

  Reply send(const KeepWaiting& keep_waiting) {
    Request request = target_ ? Request{*target_}
                      : s3_   ? s3_->request_for(wish_.address)
                              : Request{wish_.address};
    if (!wish_.header.empty()) request.headers.push_back(wish_.header);
    const bool has_own_trust = s3_ && !s3_->settings->ca_bundle.empty();
    Trust& trust =
        client_.trust_in(has_own_trust ? s3_->settings->ca_bundle : client_.settings_.ca_file);
    return client_.connections_->send(request, trust, receiver_, keep_waiting);
  }

  /// Whether there is somewhere else to ask, or another way.
  bool take_detour(const Reply& reply) {
    if (std::exchange(is_shortcut_, false)) {  // It may have expired.
      target_.reset();
      client_.set_shortcut(wish_.address, std::nullopt);
      return true;
    }
    if (!reply.fault.empty()) return false;
    if (s3_ && !target_ && client_.s3_.learn(wish_.address.host, *s3_, reply.head)) {
      s3_ = client_.s3_.terms_for(wish_.address.host);
    } else if (!reply.redirect.empty()) {
      follow(reply.redirect);
    } else {
      return false;
    }
    if (++detours_ > kMostDetours) throw StorageError(server() + " redirects without end");
    return true;
  }

  /// A password goes only to the server that it was given for, and a signature nowhere.
  void follow(const std::string& location) try {
    const bool was_encrypted = (target_ ? target_->origin() : server()).starts_with("https:");
    Address next = Address::parse(location);
    if (next.is_s3()) throw ConfigError("it is no HTTP address");
    if (was_encrypted && next.scheme != "https") throw ConfigError("it is not encrypted");
    next.user = next.origin() == wish_.address.origin() ? wish_.address.user : "";
    target_ = std::move(next);
  } catch (const ConfigError& error) {
    throw StorageError(concat("a redirect from ", server(), " is not followed: ", error.what()));
  }

  /// Says what went wrong, or throws if another try would not mend it.
  std::string passing_fault(const Reply& reply) const {
    if (!reply.fault.empty()) {
      if (reply.may_pass) return reply.fault;
      throw StorageError(concat(target_ ? target_->origin() : server(), ": ", reply.fault));
    }
    const int status = reply.head.status;
    const std::string code = parse_error_code(reply.error_page);
    const std::string answer = concat("HTTP ", status, code.empty() ? "" : " ", code);
    if (may_pass(status, code)) return "it answered " + answer;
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
  const Wish& wish_;
  Receiver& receiver_;
  std::optional<S3Session::Terms> s3_;
  std::optional<Address> target_;  // Where redirects have led.
  bool is_shortcut_ = false;       // Whether those were an earlier errand's.
  int detours_ = 0;
};

ClientSettings::ClientSettings(Clock::duration read_timeout)
    : timeout(read_timeout),
      ca_file(variable({"CURL_CA_BUNDLE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"})),
      ca_folder(variable("SSL_CERT_DIR")) {}

Client::Client(const ClientSettings& settings)
    : settings_(settings), s3_(settings.aws), connections_(Connections::shared()) {}

Client::~Client() = default;

ResponseHead Client::get(const Wish& wish, Receiver& receiver) {
  if (!read_terms().may_wait) throw WouldBlock();
  return Errand(*this, wish, receiver).run();
}

Identity Client::identify(const Address& address) {
  std::string object = address.is_s3() ? address.shown() : address.identity();
  std::string account = address.account();
  std::string credentials = address.user + address.query;
  if (address.is_s3()) {
    const std::shared_ptr<const S3Settings> settings = s3_.terms_for(address.host).settings;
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
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Trust>& trust = trusts_[ca_file];
  if (!trust) trust = std::make_unique<Trust>(ca_file, settings_.ca_folder);
  return *trust;
}

std::optional<Address> Client::find_shortcut(const Address& from) {
  const std::lock_guard lock(mutex_);
  const auto found = shortcuts_.empty() ? shortcuts_.end() : shortcuts_.find(shortcut_key(from));
  return found == shortcuts_.end() ? std::nullopt : std::optional(found->second);
}

void Client::set_shortcut(const Address& from, std::optional<Address> to) {
  const std::lock_guard lock(mutex_);
  if (to) {
    shortcuts_[shortcut_key(from)] = std::move(*to);
  } else {
    shortcuts_.erase(shortcut_key(from));
  }
}

}  // namespace feedline
