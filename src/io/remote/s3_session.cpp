#include "io/remote/s3_session.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>
#include <ctime>
#include <string_view>

#include "core/text.h"
#include "feedline/error.h"
#include "io/remote/forking.h"
#include "io/remote/s3_xml.h"

namespace feedline {
namespace {

using Hash = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

constexpr const char* kEmptyBodyHash =
    "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

void check(const unsigned char* result) {
  if (result == nullptr) throw StorageError("OpenSSL cannot compute SHA-256");
}

template <typename Key>
Hash hmac(const Key& key, std::string_view text) {
  Hash hash = {};
  check(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(text), text.size(),
             hash.data(), nullptr));
  return hash;
}

Hash sha256(std::string_view text) {
  Hash hash = {};
  check(SHA256(bytes_of(text), text.size(), hash.data()));
  return hash;
}

std::string to_hex(const Hash& hash) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : hash) text += {kDigits[byte / 16], kDigits[byte % 16]};
  return text;
}

/// "20130524T000000Z".
std::string to_stamp(std::time_t now) {
  std::tm parts = {};
  std::array<char, 20> text = {};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &parts))};
}

/// It takes four of a signature's six hashes, and lasts a day, so each thread keeps its latest.
Hash signing_key(const std::string& secret, const std::string& day, const std::string& region) {
  thread_local std::string made_from;
  thread_local Hash key;
  if (std::string parts = day + region + '/' + secret; parts != made_from) {
    key = hmac(hmac(hmac(hmac("AWS4" + secret, day), region), "s3"), "aws4_request");
    made_from = std::move(parts);
  }
  return key;
}

}  // namespace

std::string hash_secret(std::string_view secret) {
  const ForkDelay delay;
  return to_hex(sha256(secret));
}

std::vector<std::string> sign_s3_request(const Address& address, const Credentials& keys,
                                         const std::string& region, std::time_t now,
                                         bool requester_pays) {
  const ForkDelay delay;
  const std::string stamp = to_stamp(now);
  const std::string day = stamp.substr(0, 8);
  const std::string scope = day + '/' + region + "/s3/aws4_request";

  std::vector<std::string> headers;
  std::string names = "host";
  std::string request = "GET\n" + address.path + '\n' + address.query + "\nhost:" + address.host;
  const auto add_header = [&](const std::string& name, const std::string& value) {
    headers.push_back(name + ": " + value);
    names += ';' + name;
    request += '\n' + name + ':' + value;
  };
  add_header("x-amz-content-sha256", kEmptyBodyHash);
  add_header("x-amz-date", stamp);
  if (requester_pays) add_header("x-amz-request-payer", "requester");
  if (!keys.token.empty()) add_header("x-amz-security-token", keys.token);
  request += "\n\n" + names + '\n' + kEmptyBodyHash;

  const std::string claim =
      "AWS4-HMAC-SHA256\n" + stamp + '\n' + scope + '\n' + to_hex(sha256(request));
  headers.push_back("Authorization: AWS4-HMAC-SHA256 Credential=" + keys.key_id + '/' + scope +
                    ", SignedHeaders=" + names +
                    ", Signature=" + to_hex(hmac(signing_key(keys.secret, day, region), claim)));
  return headers;
}

std::shared_ptr<const S3Settings> S3Session::settings() {
  const MutexLock lock(mutex_);
  if (!settings_) settings_ = std::make_shared<const S3Settings>(environment_.read_settings());
  return settings_;
}

std::optional<Credentials> S3Session::keys(const S3Settings& settings, const ReadContext& context) {
  if (settings.keys || settings.is_anonymous) return settings.keys;
  std::optional<Credentials> provided = provided_.get(context);
  if (!provided && !settings.provider_setting.empty()) {
    throw StorageError(concat("the AWS profile gets its keys through ", settings.provider_setting,
                              ". For that, install botocore in Python, or call "
                              "set_credential_provider() in C++. For a public bucket, set "
                              "AWS_NO_SIGN_REQUEST=1."));
  }
  return provided;
}

Route S3Session::route(const Address& object, const std::string& /*header*/,
                       const ReadContext& context) {
  const std::shared_ptr<const S3Settings> now = settings();
  Route route = {{}, keys(*now, context), now->region, now->ca_bundle};
  {
    const MutexLock lock(mutex_);
    const auto region = regions_.find(object.host);
    if (region != regions_.end()) route.region = region->second;
  }
  route.request.address = now->locate(object, route.region);
  if (route.credentials) {
    route.request.headers = sign_s3_request(route.request.address, *route.credentials, route.region,
                                            std::time(nullptr), now->requester_pays);
  }
  return route;
}

std::optional<Credentials> S3Session::read_keys_again() {
  const MutexLock lock(mutex_);
  S3Settings renewed = *settings_;
  renewed.keys = environment_.read_settings().keys;
  if (renewed.keys == replaced_) renewed.keys.reset();
  settings_ = std::make_shared<const S3Settings>(std::move(renewed));
  return settings_->keys;
}

bool S3Session::learn(const Address& object, const Route& used, const Reply& refusal,
                      const ReadContext& context) {
  const ErrorPage page = parse_error_page(refusal.error_page);
  const std::string& region =
      refusal.head.bucket_region.empty() ? page.region : refusal.head.bucket_region;
  if (!region.empty() && region != used.region) {
    const MutexLock lock(mutex_);
    regions_[object.host] = region;
    return true;
  }
  if (refusal.head.status != 400 && refusal.head.status != 403) return false;
  const std::optional<Credentials> spelled = read_keys_again();
  if (spelled && spelled != used.credentials) return true;
  // Keys that are merely wrong, or lack a right, are not swapped for someone else's.
  const bool has_expired = page.code == "ExpiredToken" || page.code == "TokenRefreshRequired";
  if (!used.credentials || (spelled ? !has_expired : page.code == "AccessDenied")) return false;
  const std::optional<Credentials> provided = provided_.renew(*used.credentials, context);
  if (!provided || provided == used.credentials) return false;
  if (spelled) {
    MutexLock lock(mutex_);
    replaced_ = spelled;
    lock.unlock();
    read_keys_again();
  }
  return true;
}

std::string S3Session::advice(const Route& used) const {
  return used.credentials
             ? "Check the AWS keys, their rights, and this machine's clock. For a Requester Pays "
               "bucket, set AWS_REQUEST_PAYER=requester."
             : "It was not signed: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
               "AWS_PROFILE. A role needs botocore in Python, or a credential provider in C++.";
}

BucketReader S3Session::reader(const ReadContext& context) {
  const std::shared_ptr<const S3Settings> now = settings();
  BucketReader reader = {now->endpoint ? now->endpoint->shown() : "", "", ""};
  if (const std::optional<Credentials> found = keys(*now, context)) {
    reader.account = account_of_key(found->key_id);
    reader.credentials = found->key_id + '\0' + found->secret + '\0' + found->token;
  }
  return reader;
}

}  // namespace feedline
