#include "io/remote/address.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <tuple>

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"

namespace feedline {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
/// What an address may hold as it is. Spaces and the like are encoded, as a browser would.
constexpr std::string_view kLegalMarks = "!$&'()*+,/:;=?@[]%";

[[noreturn]] void refuse(std::string_view scheme, std::string_view fault) {
  throw ConfigError(concat("an ", scheme, " address ", fault));
}

std::string checked_host(const std::string& scheme, std::string_view text) {
  const std::size_t end = text.starts_with('[') ? text.find(']') + 1 : text.find(':');
  const std::string_view name = text.substr(0, end);
  const std::string_view port = text.substr(name.size());
  const bool is_name = name.starts_with('[') ? ascii::is_word(name.substr(1, end - 2), ":.")
                                             : ascii::is_word(name, "-._");
  const std::int64_t number =
      port.starts_with(':') ? ascii::parse_count(port.substr(1)).value_or(0) : 0;
  if (!is_name || !(port.empty() || (number > 0 && number <= 65535))) {
    refuse(scheme,
           "has no valid host and port. In a password, write / as %2F, ? as %3F and # as %23.");
  }
  const bool is_usual_port = port.empty() || number == (scheme == "http" ? 80 : 443);
  return ascii::lower(name) + (is_usual_port ? "" : ':' + std::to_string(number));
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

}  // namespace

bool detail::is_address(std::string_view text) {
  constexpr std::size_t kLongestScheme = 16;
  const std::size_t end = text.substr(0, kLongestScheme).find("://");
  return end != kNone && ascii::is_word(text.substr(0, end), "+");
}

Address Address::parse(std::string_view text) {
  if (!is_address(text)) throw ConfigError("an address must start with http://, https:// or s3://");
  Address address;
  address.scheme = ascii::lower(ascii::split(text, ':').first);
  text.remove_prefix(address.scheme.size() + 3);
  if (address.is_s3()) {
    const auto [bucket, key] = ascii::split(text, '/');
    if (!ascii::is_word(bucket, "-._")) {
      refuse("s3",
             "must start with a bucket's name. Keys go in AWS_ACCESS_KEY_ID and "
             "AWS_SECRET_ACCESS_KEY, and a server in AWS_ENDPOINT_URL.");
    }
    address.host = bucket;
    address.path = '/';
    address.path += key;
    return address;
  }
  if (address.scheme != "http" && address.scheme != "https") {
    throw ConfigError(concat("only http, https and s3 addresses are read, not ", address.scheme));
  }
  const auto [place, query] = ascii::split(ascii::split(text, '#').first, '?');
  const auto [authority, path] = ascii::split(place, '/');
  const std::size_t at = authority.rfind('@');
  if (at != kNone) address.user = authority.substr(0, at);
  address.host = checked_host(address.scheme, authority.substr(at + 1));
  address.path = '/' + ascii::percent_encode(path, kLegalMarks);
  address.query = ascii::percent_encode(query, kLegalMarks);
  return address;
}

std::string Address::identity() const {
  std::string text = shown().append("?");
  std::string_view parameter;
  for (std::string_view rest = query; !rest.empty();) {
    std::tie(parameter, rest) = ascii::split(rest, '&');
    if (signing_name(parameter).empty()) text.append(parameter) += '&';
  }
  return text;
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
  address.path += is_s3() ? std::string(file) : ascii::percent_encode(file, "/");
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
