#include "io/remote/hub_settings.h"

#include <fstream>

#include "feedline/error.h"
#include "io/ascii.h"
#include "io/environment.h"
#include "io/remote/service.h"

namespace feedline {
namespace {

constexpr const char* kPublicHub = "https://huggingface.co";

std::string value_or(const std::string& value, const std::string& otherwise) {
  return value.empty() ? otherwise : value;
}

}  // namespace

HubSettings::HubSettings()
    : is_offline_(is_switched_on(variable("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"))) {
  const std::string home = value_or(
      variable("HF_HOME"), value_or(variable("XDG_CACHE_HOME"), "~/.cache") + "/huggingface");
  cache_folder_ =
      expand_home(value_or(variable("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"), home + "/hub"));
  if (!is_switched_on(variable("HF_HUB_DISABLE_IMPLICIT_TOKEN"))) {
    token_ = variable("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN");
    token_file_ = expand_home(value_or(variable("HF_TOKEN_PATH"), home + "/token"));
  }
  try {
    const Address given = Address::parse(value_or(variable("HF_ENDPOINT"), kPublicHub));
    if (given.is_http()) endpoint_ = given.as_folder();
  } catch (const ConfigError&) {
    endpoint_.reset();  // That is an error only for a source that reads from the Hub.
  }
}

const Address& HubSettings::endpoint() const {
  if (!endpoint_) throw StorageError("HF_ENDPOINT must be an http:// or https:// address");
  return *endpoint_;
}

bool HubSettings::is_on_hub(const Address& address) const {
  return endpoint_ && address.host == endpoint_->host && address.scheme == endpoint_->scheme &&
         address.path.starts_with(endpoint_->path);
}

bool HubSettings::is_resolver(const Address& address) const {
  return address.path.find("/resolve/") != std::string::npos &&
         (is_on_hub(address) || address.origin() == kPublicHub);
}

std::string HubSettings::read_token() const {
  std::string token(ascii::trim(token_));
  if (token.empty()) std::ifstream(token_file_) >> token;
  if (!token.empty() && !ascii::is_word(token, "-._~+/=")) {
    throw StorageError("HF_TOKEN, or the Hub's token file, holds something that is no token");
  }
  return token;
}

}  // namespace feedline
