#include "io/remote/address.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <tuple>

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"

namespace feedline {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
/// What an address may hold as it is. Spaces and the like are encoded, as a browser would.
constexpr std::string_view kLegalMarks = "!#$&'()*+,/:;=?@[]%";

/// Parses what follows "http://" or "https://". The user and the host keep the spelling that they
/// were given in, since cache keys hold them.
void parse_http(std::string_view text, Address& address) {
  const std::size_t at = text.substr(0, text.find_first_of("/?#")).rfind('@');
  if (at != kNone) address.user = text.substr(0, at);
  const std::string place = ascii::percent_encode(text.substr(at + 1), kLegalMarks);
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
  const CURLUcode status = curl_url_set(url.get(), CURLUPART_URL,
                                        (address.scheme + "://" + place).c_str(), CURLU_PATH_AS_IS);
  if (!url || status == CURLUE_OUT_OF_MEMORY) throw std::bad_alloc();
  const auto part = [&](CURLUPart which, unsigned flags = 0) {
    char* found = nullptr;
    if (curl_url_get(url.get(), which, &found, flags) == CURLUE_OUT_OF_MEMORY)
      throw std::bad_alloc();
    const std::unique_ptr<char, decltype(&curl_free)> owned(found, curl_free);
    return std::string(found != nullptr ? found : "");
  };
  address.host = ascii::lower(place.substr(0, place.find_first_of("/?#")));
  if (status != CURLUE_OK || !ascii::is_word(address.host, "-._[:]") ||
      address.host.ends_with(':')) {
    throw ConfigError(concat("an ", address.scheme,
                             " address has no valid host and port. In a password, write / as %2F, "
                             "? as %3F and # as %23."));
  }
  if (!part(CURLUPART_PORT).empty()) address.host.resize(address.host.rfind(':'));
  const std::string port = part(CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
  if (!port.empty()) address.host += ':' + port;
  address.path = part(CURLUPART_PATH);
  address.query = part(CURLUPART_QUERY);
}

constexpr std::string_view kDataSets = "datasets/";

/// Parses what follows "hf://".
void parse_hub(std::string_view text, Address& address) {
  const std::size_t name = text.find('/', kDataSets.size()) + 1;
  std::size_t end = text.find('/', name);
  if (const std::size_t at = text.find('@', name); at < end) {
    // Only these revisions may have slashes that are not written as %2F.
    for (const std::string_view start : {"@refs/pr/", "@refs/convert/"}) {
      if (text.substr(at).starts_with(start)) end = text.find('/', at + start.size());
    }
  }
  address.host = text.substr(0, end);
  address.path = end == kNone ? "/" : text.substr(end);
  const bool is_valid = text.starts_with(kDataSets) && name > kDataSets.size() + 1 &&
                        ascii::is_word(address.repository(), "-._/") &&
                        !address.repository().ends_with('/') &&
                        ascii::is_word(address.revision(), "-._/+") &&
                        (address.repository() + '/' + address.revision()).find("..") == kNone;
  if (!is_valid) {
    throw ConfigError(
        "an hf address must look like hf://datasets/owner/name, which @revision and /path may "
        "follow. A token goes in HF_TOKEN.");
  }
}

/// The NAME of a parameter X-Amz-NAME or X-Goog-NAME, in lower case. Empty for any other.
std::string signing_name(std::string_view parameter) {
  const std::string name = ascii::lower(ascii::split(parameter, '=').first);
  for (const std::string_view prefix : {"x-amz-", "x-goog-"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return "";
}

bool changes_with_signature(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"algorithm", "date", "expires", "security-token", "signature", "signedheaders"});
  return std::ranges::count(kNames, name) > 0;
}

bool has_parameter(std::string_view query, std::string_view name) {
  std::string_view parameter;
  while (!query.empty()) {
    std::tie(parameter, query) = ascii::split(query, '&');
    if (ascii::split(parameter, '=').first == name) return true;
  }
  return false;
}

enum class SignaturePart : std::uint8_t { kNotOne, kSigner, kRenewed };

/// What a parameter is to an Azure or CloudFront signature. Their names have no prefix, so they
/// count only in a query that has such a signature.
SignaturePart part_of_signature(std::string_view parameter, std::string_view query) {
  const auto is_among =
      [name = ascii::split(parameter, '=').first](std::initializer_list<std::string_view> names) {
        return std::ranges::count(names, name) > 0;
      };
  if (has_parameter(query, "sig") && has_parameter(query, "sv")) {
    if (is_among({"sr", "ss", "si", "skoid", "sktid", "saoid", "suoid"}))
      return SignaturePart::kSigner;
    if (is_among({"sig", "sv", "st", "se", "sp", "spr", "sip", "srt", "sdd", "ses", "skt", "ske",
                  "sks", "skv", "scid"})) {
      return SignaturePart::kRenewed;
    }
  }
  if (has_parameter(query, "Signature") && has_parameter(query, "Key-Pair-Id")) {
    if (is_among({"Key-Pair-Id"})) return SignaturePart::kSigner;
    if (is_among({"Signature", "Expires", "Policy", "Hash-Algorithm"}))
      return SignaturePart::kRenewed;
  }
  return SignaturePart::kNotOne;
}

std::string identity_of(const Address& address, bool is_former) {
  std::string text = address.shown().append("?");
  std::string_view parameter;
  for (std::string_view rest = address.query; !rest.empty();) {
    std::tie(parameter, rest) = ascii::split(rest, '&');
    if (signing_name(parameter).empty() &&
        (is_former || part_of_signature(parameter, address.query) == SignaturePart::kNotOne)) {
      text.append(parameter) += '&';
    }
  }
  return text;
}

}  // namespace

bool detail::is_address(std::string_view text) {
  constexpr std::size_t kLongestScheme = 16;
  const std::size_t end = text.substr(0, kLongestScheme).find("://");
  return end != kNone && ascii::is_word(text.substr(0, end), "+");
}

Address Address::parse(std::string_view text) {
  if (!is_address(text))
    throw ConfigError("an address must start with http://, https://, s3://, gs://, az:// or hf://");
  Address address;
  address.scheme = ascii::lower(ascii::split(text, ':').first);
  text.remove_prefix(address.scheme.size() + 3);
  if (address.is_s3() || address.scheme == "gs" || address.scheme == "az") {
    const auto [bucket, key] = ascii::split(text, '/');
    if (!ascii::is_word(bucket, "-._")) {
      throw ConfigError(
          concat(address.scheme, ":// must be followed by a bucket's name. ",
                 address.is_s3() ? "Keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a "
                                   "server in AWS_ENDPOINT_URL."
                                 : "The account and its credentials go in environment variables."));
    }
    address.host = bucket;
    address.path = '/';
    address.path += key;
    return address;
  }
  if (address.is_hub()) {
    parse_hub(text, address);
    return address;
  }
  if (!address.is_http()) {
    throw ConfigError(
        concat("only http, https, s3, gs, az and hf addresses are read, not ", address.scheme));
  }
  parse_http(text, address);
  return address;
}

std::string Address::repository() const {
  return std::string(ascii::split(host, '@').first.substr(kDataSets.size()));
}

std::string Address::revision() const {
  return host.find('@') == kNone ? "main" : ascii::percent_decode(ascii::split(host, '@').second);
}

std::string Address::identity() const {
  return identity_of(*this, false);
}

std::string Address::former_identity() const {
  return identity_of(*this, true);
}

std::string account_of_key(std::string_view id) {
  constexpr std::string_view kTemporary = "ASIA";
  return std::string(id.starts_with(kTemporary) ? kTemporary : id);
}

std::string Address::account() const {
  std::string text = user;
  std::string_view parameter;
  for (std::string_view rest = query; !rest.empty();) {
    std::tie(parameter, rest) = ascii::split(rest, '&');
    if (part_of_signature(parameter, query) == SignaturePart::kSigner) {
      text.append(1, '\0').append(parameter);
    }
    const std::string name = signing_name(parameter);
    if (name.empty() || changes_with_signature(name)) continue;
    const std::string value = ascii::percent_decode(ascii::split(parameter, '=').second);
    // A credential is a key's ID, and then the day and the region.
    text.append(1, '\0').append(name).append("=").append(
        name == "credential" ? account_of_key(ascii::split(value, '/').first) : value);
  }
  return text;
}

Address Address::parent() const {
  return {scheme, user, host, path.substr(0, path.rfind('/') + 1), ""};
}

Address Address::as_folder() const {
  return {scheme, user, host, path.ends_with('/') ? path : path + '/', query};
}

Address Address::resolve(std::string_view file) const {
  Address address = *this;
  if (file.starts_with('/')) address.path.clear();
  address.path += is_http() ? ascii::percent_encode(file, "/") : std::string(file);
  if (file.starts_with("../") || file.find("/../") != kNone || file.find("/./") != kNone) {
    address.path = std::filesystem::path(address.path).lexically_normal();
  }
  return address;
}

std::string detail::shown_path(std::string_view path) {
  return is_address(path) ? Address::parse(path).shown() : std::string(path);
}

std::string without_credentials(std::string_view text) {
  std::string clean;
  while (true) {
    // JSON may escape the slashes.
    const std::size_t mark = std::min(text.find("://"), text.find(R"(:\/\/)"));
    if (mark == kNone) return clean.append(text);
    const std::size_t start = mark + (text[mark + 1] == '/' ? 3 : 5);
    clean.append(text.substr(0, start));
    text.remove_prefix(start);
    const std::string_view address = text.substr(0, text.find_first_of(" \t\n\""));
    text.remove_prefix(address.size());
    const std::string_view place = address.substr(0, address.find_first_of("?#"));
    // After the last @ of all. If that is in the query, either side may be the secret.
    clean.append(place.substr(std::min(address.rfind('@') + 1, place.size())));
  }
}

}  // namespace feedline
