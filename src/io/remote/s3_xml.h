// The XML in which S3 answers, and Google's and Azure's storage too.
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
/// Likewise for Azure's List Blobs.
std::optional<ListingPage> parse_blob_listing(std::string_view xml);

/// What may be shown or used of an error page. The rest may repeat credentials.
struct ErrorPage {
  std::string code;    ///< A word such as "AccessDenied", or empty.
  std::string region;  ///< Where it says that the bucket lies, or empty.
  /// Whether it says that the right to list the bucket is what is lacking.
  bool blames_listing = false;
};

ErrorPage parse_error_page(std::string_view xml);

}  // namespace feedline
