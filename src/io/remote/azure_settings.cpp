#include "io/remote/azure_settings.h"

#include <tuple>

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"
#include "io/environment.h"
#include "io/remote/service.h"

namespace feedline {

std::map<std::string, std::string> parse_connection_string(std::string_view text) {
  std::map<std::string, std::string> settings;
  for (std::string_view setting; !text.empty();) {
    std::tie(setting, text) = ascii::split(text, ';');
    const auto [name, value] = ascii::split(setting, '=');
    if (!ascii::trim(value).empty()) settings[ascii::lower(ascii::trim(name))] = ascii::trim(value);
  }
  return settings;
}

AzureSettings::AzureSettings()
    : is_anonymous(is_switched_on(variable("AZURE_NO_SIGN_REQUEST", "AZURE_STORAGE_ANON"))) {
  auto settings = parse_connection_string(variable("AZURE_STORAGE_CONNECTION_STRING"));
  // One account's key must not meet another's name.
  if (settings.empty()) {
    settings = {{"accountname", variable("AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME")},
                {"accountkey", variable("AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY")},
                {"sharedaccesssignature", variable("AZURE_STORAGE_SAS_TOKEN")}};
  }
  settings.try_emplace("defaultendpointsprotocol", "https");
  settings.try_emplace("endpointsuffix", "core.windows.net");
  account = settings["accountname"];
  endpoint = settings["blobendpoint"];
  if (endpoint.empty() && ascii::is_word(account)) {
    endpoint = concat(settings["defaultendpointsprotocol"], "://", account, ".blob.",
                      settings["endpointsuffix"]);
  }
  if (is_anonymous) return;
  std::string_view query = ascii::trim(settings["sharedaccesssignature"]);
  if (query.starts_with('?')) query.remove_prefix(1);
  signature = ascii::percent_encode(query, "&=%:/,");
  if (signature.empty()) key = ascii::trim(settings["accountkey"]);
}

Address AzureSettings::locate_account() const {
  if (endpoint.empty() || (!key.empty() && !ascii::is_word(account))) {
    throw StorageError(
        "an az address needs its account's name, in AZURE_STORAGE_ACCOUNT or "
        "AZURE_STORAGE_CONNECTION_STRING");
  }
  return parse_endpoint(endpoint, "the endpoint in AZURE_STORAGE_CONNECTION_STRING");
}

}  // namespace feedline
