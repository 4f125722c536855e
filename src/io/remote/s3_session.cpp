#include "io/remote/s3_session.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>
#include <ctime>
#include <string_view>

#include "feedline/error.h"
#include "io/remote/forking.h"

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

std::vector<std::string> sign_s3_request(const Address& address, const AwsKeys& keys,
                                         const std::string& region, std::time_t now) {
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
  if (!keys.session_token.empty()) add_header("x-amz-security-token", keys.session_token);
  request += "\n\n" + names + '\n' + kEmptyBodyHash;

  const std::string claim =
      "AWS4-HMAC-SHA256\n" + stamp + '\n' + scope + '\n' + to_hex(sha256(request));
  headers.push_back("Authorization: AWS4-HMAC-SHA256 Credential=" + keys.id + '/' + scope +
                    ", SignedHeaders=" + names +
                    ", Signature=" + to_hex(hmac(signing_key(keys.secret, day, region), claim)));
  return headers;
}

Request S3Session::Config::request_for(const Address& object) const {
  Request request = {settings->locate(object, region)};
  if (settings->keys) {
    request.headers = sign_s3_request(request.address, *settings->keys, region, std::time(nullptr));
  }
  return request;
}

S3Session::Config S3Session::config_for(const std::string& bucket) {
  const MutexLock lock(mutex_);
  if (!settings_) settings_ = std::make_shared<const S3Settings>(environment_.read_settings());
  const auto region = regions_.find(bucket);
  return {settings_, region == regions_.end() ? settings_->region : region->second};
}

bool S3Session::learn(const std::string& bucket, const Config& used, const ResponseHead& refusal) {
  const MutexLock lock(mutex_);
  if (!refusal.bucket_region.empty() && refusal.bucket_region != used.region) {
    regions_[bucket] = refusal.bucket_region;
    return true;
  }
  if (refusal.status != 400 && refusal.status != 403) return false;
  S3Settings renewed = *settings_;
  renewed.keys = environment_.read_settings().keys;
  settings_ = std::make_shared<const S3Settings>(std::move(renewed));
  return settings_->keys != used.settings->keys;
}

}  // namespace feedline
