#pragma once

#include <ctime>
#include <string>
#include <string_view>
#include <vector>

#include "io/remote/address.h"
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

}  // namespace feedline
