// The keys, region and endpoint for S3, from the AWS variables and profile files.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "feedline/credentials.h"
#include "io/remote/address.h"

namespace feedline {

/// A section's settings. One that is indented under `s3 =` is named "s3.NAME".
using AwsSection = std::map<std::string, std::string>;

/// The sections of an AWS `config` or `credentials` file, by heading: "default", "profile a". Lines
/// that make no sense are passed over, since quoting one in an error could show a key.
std::map<std::string, AwsSection> parse_aws_profiles(std::string_view text);

struct S3Settings {
  /// The HTTP address of an s3:// one, in a bucket of that region.
  Address locate(const Address& object, const std::string& bucket_region) const;

  std::optional<Credentials> keys = {};  ///< Those that a variable or the profile spells out.
  /// The profile's setting that only a credential provider can follow, such as "role_arn".
  std::string provider_setting = {};
  bool is_anonymous = false;
  bool requester_pays = false;
  std::string region = "us-east-1";
  std::optional<Address> endpoint = {};
  std::string addressing_style = {};
  std::string ca_bundle = {};
};

/// The AWS variables as they were when it was made.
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
  bool requester_pays_;
};

}  // namespace feedline
