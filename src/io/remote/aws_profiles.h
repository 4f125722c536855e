#pragma once

#include <map>
#include <string>
#include <string_view>

namespace feedline {

/// A section's settings. One that is indented under `s3 =` is named "s3.NAME".
using AwsSection = std::map<std::string, std::string>;

/// The sections of an AWS `config` or `credentials` file, by heading: "default", "profile a". Lines
/// that make no sense are passed over, since quoting one in an error could show a key.
std::map<std::string, AwsSection> parse_aws_profiles(std::string_view text);

}  // namespace feedline
