#include "io/remote/response_head.h"

#include <curl/curl.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <ctime>
#include <limits>
#include <tuple>

#include "io/ascii.h"

namespace feedline {
namespace {

using ascii::parse_count;
using ascii::split;

/// "bytes 0-99/1234", with a star for either half that is unknown.
void read_content_range(std::string_view value, ResponseHead& head) {
  head.range.reset();
  head.total.reset();
  const auto [unit, numbers] = split(value, ' ');
  if (ascii::lower(unit) != "bytes") return;
  const auto [span, total] = split(numbers, '/');
  head.total = parse_count(total);
  const std::optional<std::int64_t> first = parse_count(split(span, '-').first);
  const std::optional<std::int64_t> last = parse_count(split(span, '-').second);
  if (first && last && *first <= *last &&
      *last < head.total.value_or(std::numeric_limits<std::int64_t>::max())) {
    head.range = {*first, *last - *first + 1};
  }
}

/// A number of seconds, or a date.
std::optional<std::int64_t> read_retry_after(std::string_view value) {
  if (const std::optional<std::int64_t> count = parse_count(value)) return count;
  const std::time_t date = curl_getdate(std::string(value).c_str(), nullptr);
  if (date < 0) return std::nullopt;
  return std::max<std::int64_t>(date - std::time(nullptr), 0);
}

/// `"api";r=0;t=55`, or several of those with commas between: what remains, and for how long.
std::optional<std::int64_t> read_quota_reset(std::string_view value) {
  std::optional<std::int64_t> latest;
  for (std::string_view quota; !value.empty();) {
    std::tie(quota, value) = split(value, ',');
    std::optional<std::int64_t> remaining;
    std::optional<std::int64_t> reset;
    for (std::string_view parameter; !quota.empty();) {
      std::tie(parameter, quota) = split(quota, ';');
      const auto [name, number] = split(parameter, '=');
      if (ascii::trim(name) == "r") remaining = parse_count(ascii::trim(number));
      if (ascii::trim(name) == "t") reset = parse_count(ascii::trim(number));
    }
    if (remaining == 0) latest = std::max(latest, reset);
  }
  return latest;
}

/// `<https://host/path?query>; rel="next"`, or several links with commas between.
std::string_view read_next_query(std::string_view value) {
  while (!value.empty()) {
    const auto [link, rest] = split(split(value, '<').second, '>');
    const std::string_view relation = split(rest, '<').first;
    if (relation.find("next") != std::string_view::npos) return split(link, '?').second;
    value = rest;
  }
  return {};
}

}  // namespace

std::uint64_t version_of(std::string_view validator) {
  // Listings and proxies differ in how they quote the same tag.
  if (validator.starts_with("W/")) validator.remove_prefix(2);
  if (validator.starts_with('"')) validator.remove_prefix(1);
  if (validator.ends_with('"')) validator.remove_suffix(1);
  return validator.empty() ? 0 : XXH3_64bits(validator.data(), validator.size()) | 1U;
}

bool is_content_hash(std::string_view etag) {
  constexpr std::size_t kDigits = 32;
  return etag.starts_with('"') && etag.find_first_not_of("0123456789abcdef", 1) == 1 + kDigits;
}

void ResponseHead::add_line(std::string_view line) {
  if (line.starts_with("HTTP/")) {
    *this = {};
    status = static_cast<int>(parse_count(split(line, ' ').second.substr(0, 3)).value_or(0));
    return;
  }
  const std::string name = ascii::lower(split(line, ':').first);
  const std::string_view value = ascii::trim(split(line, ':').second);
  if (std::any_of(value.begin(), value.end(), [](char c) { return c < ' ' || c > '~'; })) return;
  if (name == "content-length") length = parse_count(value);
  if (name == "content-range") read_content_range(value, *this);
  if (name == "retry-after") retry_after_seconds = read_retry_after(value);
  if (name == "ratelimit") quota_reset_seconds = read_quota_reset(value);
  if (name == "content-encoding") {
    is_gzipped = ascii::lower(value) == "gzip" || ascii::lower(value) == "x-gzip";
  }
  if (name == "x-error-code" && ascii::is_word(value)) error_code = value;
  if (name == "link") next_query = read_next_query(value);
  if (name == "etag") etag = value;
  if (name == "last-modified") last_modified = value;
  if (name == "date") date = value;
  // It becomes part of a host's name.
  if (name == "x-amz-bucket-region" && ascii::is_word(value, "-")) bucket_region = value;
}

std::string ResponseHead::condition() const {
  if (!etag.empty()) return "If-None-Match: " + etag;
  return last_modified.empty() ? "" : "If-Modified-Since: " + last_modified;
}

}  // namespace feedline
