#include "io/remote/google_session.h"

#include "io/ascii.h"
#include "io/environment.h"

namespace feedline {

GoogleEnvironment::GoogleEnvironment()
    : endpoint(variable("STORAGE_EMULATOR_HOST")),
      token(variable("GOOGLE_OAUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN")),
      billed_project(variable("GS_USER_PROJECT")),
      is_anonymous(is_switched_on(variable("GS_NO_SIGN_REQUEST"))) {}

Address GoogleSession::endpoint() const {
  const std::string& given = environment_.endpoint;
  if (given.empty()) return {"https", "", "storage.googleapis.com", "/", ""};
  return parse_endpoint(is_address(given) ? given : "http://" + given, "STORAGE_EMULATOR_HOST");
}

std::optional<Credentials> GoogleSession::credentials(const Address& server,
                                                      const ReadContext& context) {
  if (environment_.is_anonymous) return std::nullopt;
  if (!environment_.token.empty()) return Credentials{.token = environment_.token};
  // A token that the user has not named is never sent in the clear.
  return server.scheme == "https" ? provided_.get(context) : std::nullopt;
}

Route GoogleSession::route(const Address& object, const std::string& /*header*/,
                           const ReadContext& context) {
  Address address = endpoint();
  address.path += object.host + (object.path == "/" ? "" : ascii::percent_encode(object.path, "/"));
  address.query = object.query;
  Route route = {{address}, credentials(address, context)};
  if (route.credentials) {
    route.request.headers.push_back(
        header_line("Authorization", "Bearer " + route.credentials->token));
  }
  if (!environment_.billed_project.empty()) {
    route.request.headers.push_back(
        header_line("x-goog-user-project", environment_.billed_project));
  }
  return route;
}

bool GoogleSession::learn(const Address& /*object*/, const Route& used, const Reply& refusal,
                          const ReadContext& context) {
  return refusal.head.status == 401 && used.credentials && environment_.token.empty() &&
         provided_.renew(*used.credentials, context) != used.credentials;
}

std::string GoogleSession::advice(const Route& used) const {
  return used.credentials
             ? "Check the Google account's rights, and that its token has not expired. For a "
               "Requester Pays bucket, set GS_USER_PROJECT."
             : "It had no token: set GOOGLE_OAUTH_ACCESS_TOKEN. Application Default Credentials "
               "need google-auth in Python, or a credential provider in C++.";
}

BucketReader GoogleSession::reader(const ReadContext& context) {
  const Address server = endpoint();
  const std::optional<Credentials> found = credentials(server, context);
  // A bucket's name means the same to everyone, so all tokens are one account.
  return {server.shown(), found ? "token" : "", found ? found->token : ""};
}

}  // namespace feedline
