// Signed requests to S3.
#pragma once

#include <ctime>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "feedline/detail/mutex.h"
#include "io/remote/address.h"
#include "io/remote/connections.h"
#include "io/remote/s3_settings.h"

namespace feedline {

/// SHA-256 in hexadecimal, from which a secret cannot be worked out.
std::string hash_secret(std::string_view secret);

/// The headers that sign a GET for S3 with Signature Version 4. The address must be canonical: its
/// path and query encoded once, and the parameters sorted.
///
/// libcurl can sign too, but what it signs differs from release to release, and those that Debian
/// 12 and Ubuntu 22.04 ship leave out headers that S3 demands.
std::vector<std::string> sign_s3_request(const Address& address, const AwsKeys& keys,
                                         const std::string& region, std::time_t now);

/// Turns s3:// addresses into signed requests, and learns from refusals. Thread-safe. Its methods
/// throw StorageError if the settings are wrong.
class S3Session {
 public:
  /// The settings and the region that a request is made with.
  struct Config {
    Request request_for(const Address& object) const;

    std::shared_ptr<const S3Settings> settings;
    std::string region;
  };

  /// `environment` must outlive it. No file is read until it is used.
  explicit S3Session(const AwsEnvironment& environment) : environment_(environment) {}

  Config config_for(const std::string& bucket);

  /// Whether a refused request is worth another try: its bucket lies in another region, or the
  /// profile has been given new keys.
  bool learn(const std::string& bucket, const Config& used, const ResponseHead& refusal);

 private:
  const AwsEnvironment& environment_;
  Mutex mutex_;
  std::shared_ptr<const S3Settings> settings_ GUARDED_BY(mutex_);
  // Of the buckets that are not where settings_ says.
  std::map<std::string, std::string> regions_ GUARDED_BY(mutex_);
};

}  // namespace feedline
