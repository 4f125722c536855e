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
#include "io/remote/credential_cache.h"
#include "io/remote/s3_settings.h"
#include "io/remote/service.h"

namespace feedline {

/// SHA-256 in hexadecimal, from which a secret cannot be worked out.
std::string hash_secret(std::string_view secret);

/// The headers that sign a GET for S3 with Signature Version 4. The address must be canonical: its
/// path and query encoded once, and the parameters sorted.
///
/// libcurl can sign too, but what it signs differs from release to release, and those that Debian
/// 12 and Ubuntu 22.04 ship leave out headers that S3 demands.
std::vector<std::string> sign_s3_request(const Address& address, const Credentials& keys,
                                         const std::string& region, std::time_t now,
                                         bool requester_pays = false);

/// Turns s3:// addresses into signed requests.
class S3Session final : public Service {
 public:
  /// `environment` must outlive it. No file is read until it is used.
  S3Session(const AwsEnvironment& environment, Clock::duration timeout)
      : environment_(environment), provided_("s3", timeout) {}

  Route route(const Address& object, const std::string& header,
              const ReadContext& context) override;
  /// Learns of a bucket in another region, and of renewed keys.
  bool learn(const Address& object, const Route& used, const Reply& refusal,
             const ReadContext& context) override;
  std::string advice(const Route& used) const override;
  BucketReader reader(const ReadContext& context) override;

 private:
  std::shared_ptr<const S3Settings> settings();
  std::optional<Credentials> keys(const S3Settings& settings, const ReadContext& context);
  /// Returns the settings' keys as they are now.
  std::optional<Credentials> read_keys_again();

  const AwsEnvironment& environment_;
  CredentialCache provided_;
  Mutex mutex_;
  std::shared_ptr<const S3Settings> settings_ GUARDED_BY(mutex_);
  // Keys of the settings that have expired, and that the provider has replaced.
  std::optional<Credentials> replaced_ GUARDED_BY(mutex_);
  // Of the buckets that are not where settings_ says.
  std::map<std::string, std::string> regions_ GUARDED_BY(mutex_);
};

}  // namespace feedline
