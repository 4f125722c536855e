#pragma once

#include <string>

#include "io/remote/azure_settings.h"
#include "io/remote/credential_cache.h"
#include "io/remote/service.h"

namespace feedline {

/// Turns az:// addresses into requests for Azure's Blob service: with a shared access signature,
/// else signed with the account's key, else with the provider's token.
class AzureSession final : public Service {
 public:
  /// `settings` must outlive it.
  AzureSession(const AzureSettings& settings, Clock::duration timeout)
      : settings_(settings), provided_("az", timeout) {}

  Route route(const Address& object, const std::string& header,
              const ReadContext& context) override;
  bool learn(const Address& object, const Route& used, const Reply& refusal,
             const ReadContext& context) override;
  std::string advice(const Route& used) const override;
  BucketReader reader(const ReadContext& context) override;

 private:
  bool has_own_credentials() const {
    return !settings_.key.empty() || !settings_.signature.empty();
  }
  std::optional<Credentials> token(const Address& server, const ReadContext& context);

  const AzureSettings& settings_;
  CredentialCache provided_;
};

}  // namespace feedline
