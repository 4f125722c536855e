#include "sources/file_patterns.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/text.h"
#include "feedline/detail/source_access.h"
#include "feedline/error.h"
#include "io/directory.h"
#include "io/patterns.h"
#include "io/remote/store.h"
#include "sources/opening.h"

namespace feedline {
namespace {

/// The objects that an address's wildcards match, in byte order, or the address if it has none.
std::vector<std::string> match_objects(const std::string& text, const RemoteStore& store) {
  const Address address = Address::parse(text);
  const std::size_t wildcard = address.path.find_first_of(address.is_s3() ? "*?[" : "*");
  if (wildcard == std::string::npos) return {text};
  if (!address.is_s3()) {
    throw ConfigError(concat(address.shown(), " cannot be listed, as HTTP has no way to. Name the ",
                             "files with a range, as in train-{0000..0146}",
                             std::filesystem::path(address.path).extension().string(), "."));
  }
  Address start = address;
  start.path.resize(wildcard);
  const bool is_deep = address.path.find('/', wildcard) != std::string::npos;
  const ListingPage listing = opening(text, [&] { return store.list(start, is_deep); });
  std::vector<std::string> matches;
  for (const ListedObject& object : listing.objects) {
    if (object.key.ends_with('/') || !matches_wildcards(address.path, '/' + object.key)) continue;
    matches.push_back(concat(address.origin(), '/', object.key));
  }
  if (matches.empty()) throw ConfigError(concat("no file matches ", address.shown()));
  std::ranges::sort(matches);
  return matches;
}

}  // namespace

std::vector<std::string> expand_place(const std::string& pattern, const RemoteStore& store) {
  if (!is_address(pattern)) return expand_pattern(pattern);
  // A signed address may be longer than any pattern.
  const bool has_braces = pattern.find('{') != std::string::npos;
  std::vector<std::string> places;
  for (const std::string& address : has_braces ? expand_braces(pattern) : std::vector{pattern}) {
    for (std::string& match : match_objects(address, store)) places.push_back(std::move(match));
  }
  return places;
}

void refuse_files_behind_links(std::span<const std::string> patterns,
                               std::span<const std::string> found) {
  namespace fs = std::filesystem;
  const auto real_path = [](const std::string& path) {
    std::error_code error;
    return fs::canonical(path, error);
  };
  std::set<fs::path> taken;
  const auto check_link = [&](const std::string& through_link) {
    if (taken.empty()) {
      for (const std::string& path : found) taken.insert(real_path(path));
    }
    for (const std::string& path : expand_wildcards(through_link)) {
      if (taken.contains(real_path(path)) || fs::is_directory(look_up(path))) continue;
      throw ConfigError(concat("** follows no symbolic link, and so passes over ", path,
                               ". Pass a list that also has \"", through_link,
                               "\", or a pattern that names the folders that you mean."));
    }
  };
  for (const std::string& given : patterns) {
    if (given.find("**/") == std::string::npos || detail::is_address(given)) continue;
    for (const std::string& pattern : expand_braces(given)) {
      const std::size_t stars = pattern.find("**/");
      if (stars == std::string::npos || (stars > 0 && pattern[stars - 1] != '/')) continue;
      for (const std::string& entry : expand_wildcards(pattern.substr(0, stars) + "**/*")) {
        if (!fs::is_symlink(look_up(entry, false)) || !fs::is_directory(look_up(entry))) continue;
        check_link(concat(entry, '/', pattern.substr(stars)));
      }
    }
  }
}

}  // namespace feedline
