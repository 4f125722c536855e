#pragma once

#include <optional>
#include <string>

#include "io/remote/address.h"
#include "io/remote/aws_profiles.h"

namespace feedline {

struct AwsKeys {
  std::string id;
  std::string secret;
  std::string session_token = {};

  bool operator==(const AwsKeys&) const = default;
};

struct S3Settings {
  /// The HTTP address of an s3:// one, in a bucket of that region.
  Address locate(const Address& object, const std::string& bucket_region) const;

  std::optional<AwsKeys> keys = {};  ///< Without any, requests are not signed.
  std::string region = "us-east-1";
  std::optional<Address> endpoint = {};
  std::string addressing_style = {};
  std::string ca_bundle = {};
};

/// The AWS variables as they were when it was made. No instance metadata is ever looked up.
class AwsEnvironment {
 public:
  AwsEnvironment();

  /// Fills in from the profile files what the variables leave open. Throws StorageError.
  S3Settings read_settings() const;

 private:
  AwsSection read_profile() const;

  AwsSection variables_;  // Under the names that a profile would give them.
  std::string profile_;
  std::string config_file_;
  std::string credentials_file_;
  bool is_anonymous_;
};

}  // namespace feedline
