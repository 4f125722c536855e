#include "io/patterns.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <set>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"
#include "io/directory.h"
#include "io/open.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;
using Texts = std::vector<std::string>;

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::size_t kLongestPattern = 4096;
constexpr std::string_view kWildcards = "*?[";

void check_count(std::size_t count, std::size_t most) {
  if (count > most) throw ConfigError(concat("the pattern stands for more than ", most, " paths"));
}

/// "08..11" or "0..8..2". Nothing if it is no range.
Texts expand_range(std::string_view text, std::size_t most) {
  std::vector<std::int64_t> numbers;
  std::size_t width = 0;
  bool is_padded = false;
  for (bool more = true; more;) {
    const std::string_view part = text.substr(0, text.find(".."));
    const std::optional<std::uint32_t> number = ascii::parse<std::uint32_t>(part);
    if (!number) return {};
    if (numbers.size() < 2) {
      width = std::max(width, part.size());
      is_padded |= part.size() > 1 && part.front() == '0';
    }
    numbers.push_back(*number);
    more = part.size() < text.size();
    text.remove_prefix(part.size() + (more ? 2 : 0));
  }
  if (numbers.size() < 2 || numbers.size() > 3) return {};
  const std::int64_t stride = numbers.size() == 3 ? std::max<std::int64_t>(numbers[2], 1) : 1;
  const std::int64_t count = std::abs(numbers[1] - numbers[0]) / stride + 1;
  check_count(count, most);
  Texts texts;
  for (std::int64_t at = 0; at < count; ++at) {
    texts.push_back(std::to_string(numbers[0] + at * (numbers[1] < numbers[0] ? -stride : stride)));
    if (is_padded) texts.back().insert(0, width - texts.back().size(), '0');
  }
  return texts;
}

struct Group {
  std::size_t open;
  std::size_t close;
  Texts choices;
};

/// The group that opens at a brace, if it closes and offers a choice.
std::optional<Group> group_at(std::string_view text, std::size_t open, std::size_t most) {
  Texts choices;
  std::size_t start = open + 1;
  int depth = 0;
  for (std::size_t at = open; at < text.size(); ++at) {
    depth += text[at] == '{' ? 1 : text[at] == '}' ? -1 : 0;
    if (depth > 1 || (depth == 1 && text[at] != ',')) continue;
    choices.emplace_back(text.substr(start, at - start));
    start = at + 1;
    if (depth == 1) continue;
    if (choices.size() == 1) choices = expand_range(choices.front(), most);
    if (choices.empty()) break;
    return Group{open, at, std::move(choices)};
  }
  return std::nullopt;
}

std::optional<Group> first_group(std::string_view text, std::size_t most) {
  for (std::size_t open = text.find('{'); open != kNone; open = text.find('{', open + 1)) {
    if (std::optional<Group> group = group_at(text, open, most)) return group;
  }
  return std::nullopt;
}

/// The entries of a folder that match one part of a pattern. What is no folder has none.
Texts matches_in(const fs::path& folder, const std::string& part) {
  Texts paths;
  const fs::path listed = folder.empty() ? "." : folder;
  if (!fs::is_directory(look_up(listed))) return paths;
  list_directory(listed, [&](std::string_view name, bool /*is_directory*/) {
    if (fnmatch(part.c_str(), std::string(name).c_str(), FNM_PERIOD) == 0) {
      paths.push_back(folder / name);
    }
  });
  return paths;
}

void add_subfolders(Texts& folders) {
  for (std::size_t next = 0; next < folders.size(); ++next) {
    for (std::string& path : matches_in(folders[next], "*")) {
      if (fs::is_directory(look_up(path, false))) folders.push_back(std::move(path));
    }
  }
}

/// The paths that match, in byte order. `*`, `?` and `[a-z]` match no leading dot; `**` stands for
/// any number of folders, and follows no link.
Texts expand_wildcards(const std::string& pattern) {
  Texts paths = {""};
  for (const fs::path& part : fs::path(pattern)) {
    if (part == "**") {
      add_subfolders(paths);
      continue;
    }
    Texts longer;
    for (const std::string& folder : paths) {
      // A folder such as "photos [2024]" is meant as it is written.
      if (fs::exists(look_up(folder / part))) {
        longer.push_back(folder / part);
      } else if (part.native().find_first_of(kWildcards) != kNone) {
        for (std::string& path : matches_in(folder, part)) longer.push_back(std::move(path));
      }
    }
    paths = std::move(longer);
  }
  std::sort(paths.begin(), paths.end());
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  return paths;
}

Texts expand_pattern(const std::string& pattern) {
  if (fs::exists(look_up(pattern))) return {pattern};
  Texts paths;
  for (const std::string& path : expand_braces(pattern)) {
    const bool is_plain = !is_pattern(path) || fs::exists(look_up(path));
    const Texts matches = is_plain ? Texts{path} : expand_wildcards(path);
    if (matches.empty()) throw ConfigError(concat("no file matches ", path));
    paths.insert(paths.end(), matches.begin(), matches.end());
  }
  return paths;
}

/// The objects that an address's wildcards match, in byte order, or the address if it has none.
Texts match_objects(const std::string& text, const RemoteStore& store) {
  const Address address = Address::parse(text);
  opening(text, [&] { store.pin(address); });
  const std::size_t wildcard = address.path.find_first_of(address.is_http() ? "*" : kWildcards);
  if (wildcard == std::string::npos) return {text};
  if (address.is_http()) {
    throw ConfigError(concat(address.shown(), " cannot be listed, as HTTP has no way to. Name the ",
                             "files with a range, as in train-{0000..0146}",
                             fs::path(address.path).extension().string(), "."));
  }
  Address start = address;
  start.path.resize(wildcard);
  const bool is_deep = address.path.find('/', wildcard) != std::string::npos;
  const ListingPage listing = opening(text, [&] { return store.list(start, is_deep); });
  Texts matches;
  for (const ListedObject& object : listing.objects) {
    if (object.key.ends_with('/') || !matches_wildcards(address.path, '/' + object.key)) continue;
    matches.push_back(concat(address.origin(), '/', object.key));
  }
  if (matches.empty()) throw ConfigError(concat("no file matches ", address.shown()));
  std::ranges::sort(matches);
  return matches;
}

}  // namespace

bool is_pattern(std::string_view text) {
  return text.find_first_of(kWildcards) != kNone || text.find('{') != kNone;
}

bool matches_wildcards(std::string_view pattern, std::string_view path) {
  const fs::path whole(path);
  const Texts names(whole.begin(), whole.end());
  // Whether the pattern so far can stand for that many of the path's parts.
  std::vector<bool> covers(names.size() + 1);
  covers[0] = true;
  for (const fs::path& part : fs::path(pattern)) {
    std::vector<bool> next = part == "**" ? covers : std::vector<bool>(covers.size());
    for (std::size_t at = 0; at < names.size(); ++at) {
      const bool fits =
          part == names[at] || fnmatch(part.c_str(), names[at].c_str(), FNM_PERIOD) == 0;
      if (fits && (part == "**" ? next : covers)[at]) next[at + 1] = true;
    }
    covers = std::move(next);
  }
  return covers.back();
}

Texts expand_braces(std::string_view pattern, std::size_t most) {
  if (pattern.size() > kLongestPattern) throw ConfigError("the pattern is longer than any path");
  Texts done;
  for (Texts pending = {std::string(pattern)}; !pending.empty();) {
    std::string text = std::move(pending.back());
    pending.pop_back();
    const std::optional<Group> group = first_group(text, most);
    if (!group) {
      done.push_back(std::move(text));
      continue;
    }
    check_count(done.size() + pending.size() + group->choices.size(), most);
    for (auto choice = group->choices.rbegin(); choice != group->choices.rend(); ++choice) {
      pending.push_back(text);
      pending.back().replace(group->open, group->close + 1 - group->open, *choice);
    }
  }
  return done;
}

Texts expand_place(const std::string& pattern, const RemoteStore& store) {
  if (!is_address(pattern)) return expand_pattern(pattern);
  // A signed address may be longer than any pattern.
  const bool has_braces = pattern.find('{') != std::string::npos;
  Texts places;
  for (const std::string& address : has_braces ? expand_braces(pattern) : std::vector{pattern}) {
    for (std::string& match : match_objects(address, store)) places.push_back(std::move(match));
  }
  return places;
}

void refuse_files_behind_links(std::span<const std::string> patterns,
                               std::span<const std::string> found) {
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
    if (given.find("**/") == std::string::npos || is_address(given)) continue;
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
