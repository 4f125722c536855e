#include "io/remote/s3_xml.h"

#include <expat.h>

#include <algorithm>
#include <exception>
#include <functional>
#include <limits>
#include <memory>
#include <new>
#include <utility>

#include "io/ascii.h"
#include "io/remote/response_head.h"

namespace feedline {
namespace {

/// Called as an element ends, with a path such as "/Error/Code", and its text. One with
/// Azure's attribute Encoded="true" comes percent-decoded.
using Visit = std::function<void(std::string_view path, std::string& text)>;

struct Walk {
  XML_Parser parser;
  const Visit& visit;
  std::string path = {};
  std::string text = {};
  bool is_encoded = false;
  std::exception_ptr thrown = {};

  void start(const char* name, const char** attributes) {
    is_encoded = attributes[0] != nullptr && attributes[0] == std::string_view("Encoded") &&
                 attributes[1] == std::string_view("true");
    path.append("/").append(name);
    text.clear();
  }
  void add_text(const char* piece, int size) { text.append(piece, size); }
  void end(const char* /*name*/) {
    if (std::exchange(is_encoded, false)) text = ascii::percent_decode(text);
    visit(path, text);
    path.erase(path.rfind('/'));
  }

  /// No exception may pass through expat.
  template <auto kMethod, typename... Arguments>
  static void handler(void* self, Arguments... arguments) {
    Walk& walk = *static_cast<Walk*>(self);
    try {
      if (!walk.thrown) (walk.*kMethod)(arguments...);
    } catch (...) {
      walk.thrown = std::current_exception();
    }
  }
};

/// Whether it is well formed, and has no document type, whose entities could swell without bound.
bool walk_xml(std::string_view xml, const Visit& visit) {
  if (xml.size() > std::numeric_limits<int>::max()) return false;
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr),
                                                                       XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  Walk walk = {parser.get(), visit};
  XML_SetUserData(parser.get(), &walk);
  XML_SetElementHandler(parser.get(), Walk::handler<&Walk::start>, Walk::handler<&Walk::end>);
  XML_SetCharacterDataHandler(parser.get(), Walk::handler<&Walk::add_text>);
  XML_SetStartDoctypeDeclHandler(parser.get(), [](void* self, auto... /*declaration*/) {
    XML_StopParser(static_cast<Walk*>(self)->parser, XML_FALSE);
  });
  const XML_Status status = XML_Parse(parser.get(), xml.data(), static_cast<int>(xml.size()), 1);
  if (walk.thrown) std::rethrow_exception(walk.thrown);
  return status == XML_STATUS_OK;
}

/// Whether the key is usable.
bool decode_key(std::string& key, bool is_encoded) {
  constexpr std::size_t kLongestKey = 4096;  // S3 allows 1024.
  if (is_encoded) {
    std::replace(key.begin(), key.end(), '+', ' ');
    key = ascii::percent_decode(key);
  }
  return !key.empty() && key.size() <= kLongestKey && key.find('\0') == std::string::npos;
}

/// Of "bucket.s3.eu-west-1.amazonaws.com", or the older "bucket.s3-eu-west-1.amazonaws.com".
std::string_view region_of_host(std::string_view host) {
  const std::size_t end = host.rfind(".amazonaws.com");
  if (end == std::string_view::npos) return {};
  std::string_view label = host.substr(0, end);
  label.remove_prefix(label.rfind('.') + 1);
  if (label.starts_with("s3-")) label.remove_prefix(3);
  return label == "s3" ? "us-east-1" : label;
}

/// Of "The af-south-1 location constraint is incompatible...".
std::string_view region_of_message(std::string_view message) {
  const auto [region, rest] = ascii::split(ascii::split(message, ' ').second, ' ');
  return rest.starts_with("location constraint is incompatible") && region != "unspecified"
             ? region
             : std::string_view();
}

}  // namespace

std::optional<ListingPage> parse_listing(std::string_view xml) {
  constexpr std::string_view kRoot = "/ListBucketResult";
  ListingPage page;
  ListedObject object;
  bool is_listing = false;
  bool is_truncated = false;
  bool is_encoded = false;
  const bool is_xml = walk_xml(xml, [&](std::string_view path, std::string& text) {
    if (!path.starts_with(kRoot)) return;
    path.remove_prefix(kRoot.size());
    if (path.empty()) is_listing = true;
    if (path == "/Contents/Key") object.key = text;
    if (path == "/Contents/ETag") object.version = version_of(text);
    if (path == "/Contents") page.objects.push_back(std::exchange(object, {}));
    if (path == "/CommonPrefixes/Prefix") page.folders.push_back(text);
    if (path == "/IsTruncated") is_truncated = ascii::trim(text) != "false";
    if (path == "/NextContinuationToken") page.next_token = text;
    if (path == "/EncodingType") is_encoded = text == "url";
  });
  if (!is_xml || !is_listing || (is_truncated && page.next_token.empty())) return std::nullopt;
  if (!is_truncated) page.next_token.clear();
  for (ListedObject& listed : page.objects) {
    if (!decode_key(listed.key, is_encoded)) return std::nullopt;
  }
  for (std::string& folder : page.folders) {
    if (!decode_key(folder, is_encoded)) return std::nullopt;
  }
  return page;
}

std::optional<ListingPage> parse_blob_listing(std::string_view xml) {
  constexpr std::string_view kRoot = "/EnumerationResults";
  ListingPage page;
  ListedObject blob;
  bool is_listing = false;
  bool is_folder = false;
  bool is_usable = true;
  const bool is_xml = walk_xml(xml, [&](std::string_view path, std::string& text) {
    if (!path.starts_with(kRoot)) return;
    path.remove_prefix(kRoot.size());
    if (path == "/Blobs") is_listing = true;
    if (path == "/NextMarker") page.next_token = text;
    if (path == "/Blobs/BlobPrefix/Name")
      is_usable &= decode_key(page.folders.emplace_back(text), false);
    if (path == "/Blobs/Blob/Name") blob.key = text;
    if (path == "/Blobs/Blob/Properties/Etag") blob.version = version_of(text);
    // An account with a hierarchical namespace lists its folders as blobs.
    if (path == "/Blobs/Blob/Properties/ResourceType") is_folder = text == "directory";
    if (path != "/Blobs/Blob") return;
    is_usable &= decode_key(blob.key, false);
    if (std::exchange(is_folder, false)) blob.key += '/';
    page.objects.push_back(std::exchange(blob, {}));
  });
  if (!is_xml || !is_listing || !is_usable) return std::nullopt;
  return page;
}

ErrorPage parse_error_page(std::string_view xml) {
  constexpr std::size_t kLongestWord = 48;
  ErrorPage page;
  const auto note_region = [&](std::string_view region) {
    // It becomes part of a host's name.
    if (region.size() <= kLongestWord && ascii::is_word(region, "-")) page.region = region;
  };
  walk_xml(xml, [&](std::string_view path, std::string& text) {
    if (path == "/Error/Code" && text.size() <= kLongestWord && ascii::is_word(text))
      page.code = text;
    if (path == "/Error/Region") note_region(text);
    if (path == "/Error/Endpoint") note_region(region_of_host(text));
    if (path == "/Error/Message") {
      note_region(region_of_message(text));
      page.blames_listing = text.find("perform: s3:ListBucket ") != std::string::npos;
    }
  });
  return page;
}

}  // namespace feedline
