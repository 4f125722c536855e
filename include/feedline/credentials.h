#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace feedline {

/// What a cloud's storage knows a reader by.
struct Credentials {
  /// The access key, for S3.
  std::string key_id = {};
  std::string secret = {};
  /// S3's session token, or another service's bearer token.
  std::string token = {};
  /// The provider is asked for new ones before then.
  std::optional<std::chrono::system_clock::time_point> expiry = {};

  bool operator==(const Credentials&) const = default;
};

struct CredentialRequest {
  /// That of the address: "s3", "gs" or "az".
  std::string scheme;
  /// Those that the server has just refused, if that is why others are needed.
  std::optional<Credentials> refused = {};
};

/// Returns nothing to read anonymously. Each call has a thread of its own, and several may run at
/// once. A call may wait, but is left behind after the source's time-out, so it must own what it
/// uses. What it throws becomes a StorageError, so no message may hold a secret.
using CredentialProvider = std::function<std::optional<Credentials>(const CredentialRequest&)>;

/// Sets whom all sources ask where the variables and the profile hold no keys, or expired ones. By
/// default there is no one.
void set_credential_provider(CredentialProvider provider);

}  // namespace feedline
