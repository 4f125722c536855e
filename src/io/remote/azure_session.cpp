#include "io/remote/azure_session.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>
#include <ctime>
#include <iomanip>
#include <locale>
#include <sstream>
#include <tuple>

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"
#include "io/remote/forking.h"

namespace feedline {
namespace {

constexpr const char* kAzureVersion = "2021-08-06";

/// "Fri, 26 Jun 2015 23:39:12 GMT".
std::string http_date(std::time_t now) {
  std::tm parts = {};
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << std::put_time(gmtime_r(&now, &parts), "%a, %d %b %Y %H:%M:%S GMT");
  return text.str();
}

/// The key and the result are in Base64.
std::string sign_with_key(const std::string& key, const std::string& text) {
  const auto bytes = [](const std::string& from) {
    return reinterpret_cast<const unsigned char*>(from.data());
  };
  const ForkDelay delay;
  std::vector<unsigned char> secret(key.size());
  const int padding = key.ends_with("==") ? 2 : static_cast<int>(key.ends_with('='));
  const int size =
      EVP_DecodeBlock(secret.data(), bytes(key), static_cast<int>(key.size())) - padding;
  if (size <= 0) throw StorageError("the Azure account's key is not in Base64");
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash = {};
  if (HMAC(EVP_sha256(), secret.data(), size, bytes(text), text.size(), hash.data(), nullptr) ==
      nullptr) {
    throw StorageError("OpenSSL cannot compute SHA-256");
  }
  std::array<char, 2 * hash.size()> encoded = {};
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()), hash.data(), hash.size());
  return encoded.data();
}

/// What Shared Key signs of a GET. The address's parameters must be sorted.
std::string text_to_sign(const Address& address, const std::string& account,
                         std::string_view header, const std::string& date) {
  const auto [given, value] = ascii::split(header, ':');
  // Six lines for the headers of a body and for Date, and then five for these.
  std::string text = "GET\n\n\n\n\n\n\n";
  for (const char* name :
       {"If-Modified-Since", "If-Match", "If-None-Match", "If-Unmodified-Since", "Range"}) {
    text.append(given == name ? ascii::trim(value) : "") += '\n';
  }
  text +=
      concat("x-ms-date:", date, "\nx-ms-version:", kAzureVersion, "\n/", account, address.path);
  std::string_view parameter;
  for (std::string_view rest = address.query; !rest.empty();) {
    std::tie(parameter, rest) = ascii::split(rest, '&');
    const auto [name, encoded] = ascii::split(parameter, '=');
    text += concat('\n', name, ':', ascii::percent_decode(encoded));
  }
  return text;
}

}  // namespace

std::optional<Credentials> AzureSession::token(const Address& server, const ReadContext& context) {
  const bool takes_token =
      !settings_.is_anonymous && !has_own_credentials() && server.scheme == "https";
  return takes_token ? provided_.get(context) : std::nullopt;
}

Route AzureSession::route(const Address& object, const std::string& header,
                          const ReadContext& context) {
  Address address = settings_.locate_account();
  address.path += object.host + (object.path == "/" ? "" : ascii::percent_encode(object.path, "/"));
  address.query = object.query;
  if (!address.query.empty() && !settings_.signature.empty()) address.query += '&';
  address.query += settings_.signature;
  Route route = {{address, {header_line("x-ms-version", kAzureVersion)}}, token(address, context)};
  std::vector<std::string>& headers = route.request.headers;
  if (route.credentials)
    headers.push_back(header_line("Authorization", "Bearer " + route.credentials->token));
  if (!settings_.key.empty()) {
    const std::string date = http_date(std::time(nullptr));
    const std::string signature =
        sign_with_key(settings_.key, text_to_sign(address, settings_.account, header, date));
    headers.push_back(header_line("x-ms-date", date));
    headers.push_back(concat("Authorization: SharedKey ", settings_.account, ':', signature));
  }
  return route;
}

bool AzureSession::learn(const Address& /*object*/, const Route& used, const Reply& refusal,
                         const ReadContext& context) {
  return refusal.head.status == 401 && used.credentials &&
         provided_.renew(*used.credentials, context) != used.credentials;
}

std::string AzureSession::advice(const Route& used) const {
  return used.credentials || has_own_credentials()
             ? "Check the Azure credentials, their rights and expiry, and this machine's clock."
             : "It had no credentials: set AZURE_STORAGE_SAS_TOKEN or AZURE_STORAGE_KEY. An "
               "identity needs azure-identity in Python, or a credential provider in C++.";
}

BucketReader AzureSession::reader(const ReadContext& context) {
  const Address server = settings_.locate_account();
  const std::string secret =
      settings_.key + settings_.signature + token(server, context).value_or(Credentials()).token;
  // A blob's name means the same to everyone, so all credentials are one account.
  return {server.shown(), secret.empty() ? "" : "signed", secret};
}

}  // namespace feedline
