#pragma once

#include <map>
#include <memory>
#include <string>

#include "feedline/detail/mutex.h"
#include "io/remote/connections.h"
#include "io/remote/s3_settings.h"

namespace feedline {

/// Turns s3:// addresses into signed requests, and learns from refusals. Thread-safe. Its methods
/// throw StorageError if the settings are wrong.
class S3Session {
 public:
  /// What a request is made with.
  struct Terms {
    Request request_for(const Address& object) const;

    std::shared_ptr<const S3Settings> settings;
    std::string region;
  };

  /// `environment` must outlive it. No file is read until it is used.
  explicit S3Session(const AwsEnvironment& environment) : environment_(environment) {}

  Terms terms_for(const std::string& bucket);

  /// Whether a refused request is worth another try: its bucket lies in another region, or the
  /// profile has been given new keys.
  bool learn(const std::string& bucket, const Terms& used, const ResponseHead& refusal);

 private:
  const AwsEnvironment& environment_;
  Mutex mutex_;
  std::shared_ptr<const S3Settings> settings_ GUARDED_BY(mutex_);
  // Of the buckets that are not where settings_ says.
  std::map<std::string, std::string> regions_ GUARDED_BY(mutex_);
};

}  // namespace feedline
