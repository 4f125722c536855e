// The XML in which S3 answers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace feedline {

struct ListedObject {
  std::string key;
  std::uint64_t version = 0;  ///< As version_of() gives it.
};

/// One answer to ListObjectsV2. No key has a zero byte, or is absurdly long.
struct ListingPage {
  std::vector<ListedObject> objects;
  std::vector<std::string> folders;
  std::string next_token;  ///< Empty on the last page.
};

/// Nothing if it is no listing, is cut short, or does not say how to go on.
std::optional<ListingPage> parse_listing(std::string_view xml);

/// A word such as "AccessDenied", or nothing. The rest of an error page may repeat credentials.
std::string parse_error_code(std::string_view xml);

}  // namespace feedline
