#pragma once

#include <string>

#include "io/remote/credential_cache.h"
#include "io/remote/service.h"

namespace feedline {

/// Google Cloud's variables as they were when it was made.
struct GoogleEnvironment {
  GoogleEnvironment();

  std::string endpoint;
  std::string token;
  std::string billed_project;
  bool is_anonymous;
};

/// Turns gs:// addresses into requests for Cloud Storage's XML API, which lists as S3 does.
class GoogleSession final : public Service {
 public:
  /// `environment` must outlive it.
  GoogleSession(const GoogleEnvironment& environment, Clock::duration timeout)
      : environment_(environment), provided_("gs", timeout) {}

  Route route(const Address& object, const std::string& header,
              const ReadContext& context) override;
  bool learn(const Address& object, const Route& used, const Reply& refusal,
             const ReadContext& context) override;
  std::string advice(const Route& used) const override;
  BucketReader reader(const ReadContext& context) override;

 private:
  Address endpoint() const;
  std::optional<Credentials> credentials(const Address& server, const ReadContext& context);

  const GoogleEnvironment& environment_;
  CredentialCache provided_;
};

}  // namespace feedline
