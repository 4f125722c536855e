#include "sources/tar/shard_paths.h"

#include <algorithm>

#include "core/text.h"
#include "feedline/error.h"
#include "io/directory.h"
#include "io/patterns.h"
#include "io/remote/object_tree.h"
#include "sources/file_names.h"
#include "sources/opening.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<std::string>;

void add_shards(const std::string& path, Paths& shards) {
  if (!fs::is_directory(look_up(path))) return shards.push_back(path);
  const Paths inside = shards_in_folder(path);
  if (inside.empty()) {
    throw ConfigError(concat("the folder ", path,
                             " has no .tar, .tar.gz or .tgz files. For those "
                             "of its subfolders, pass ",
                             fs::path(path) / "**/*.tar", "."));
  }
  shards.insert(shards.end(), inside.begin(), inside.end());
}

bool is_visible_shard(std::string_view name) {
  return is_shard(name) && !name.starts_with('.');
}

/// What an s3:// folder or glob stands for.
Paths list_shards(const Address& address, const RemoteStore& store) {
  const std::size_t wildcard = address.path.find_first_of("*?[");
  const bool is_glob = wildcard != std::string::npos;
  Address start = is_glob ? address : address.as_folder();
  start.path = start.path.substr(0, wildcard);
  const bool is_deep = is_glob && address.path.find('/', wildcard) != std::string::npos;
  Paths shards;
  for (const ListedObject& object : list_objects(store, start, is_deep).objects) {
    if (is_glob ? !object.key.ends_with('/') && matches_wildcards(address.path, '/' + object.key)
                : is_visible_shard(file_name_of(object.key))) {
      shards.push_back(concat(address.origin(), '/', object.key));
    }
  }
  std::sort(shards.begin(), shards.end());
  return shards;
}

Paths find_remote_shards(const std::string& text, const RemoteStore& store) {
  const Address address = Address::parse(text);
  const bool is_folder = address.path.ends_with('/') && address.query.empty();
  if (!address.is_s3()) {
    if (!is_folder && address.path.find('*') == std::string::npos) return {text};
    throw ConfigError(concat(address.shown(),
                             " cannot be listed, as HTTP has no way to. Name the "
                             "shards with a range, as in train-{0000..0146}.tar."));
  }
  return opening(address.shown(), [&] {
    const bool is_glob = is_pattern(address.path);
    if (!is_folder && !is_glob && (is_shard(text) || store.exists(address))) return Paths{text};
    Paths shards = list_shards(address, store);
    if (shards.empty()) throw ConfigError(concat("no shard matches or lies in ", address.shown()));
    return shards;
  });
}

}  // namespace

Paths shards_in_folder(const fs::path& folder) {
  Paths shards;
  list_directory(folder, [&](std::string_view name, bool is_directory) {
    if (!is_directory && is_visible_shard(name)) shards.push_back(folder / name);
  });
  std::sort(shards.begin(), shards.end());
  return shards;
}

Paths find_shards(std::span<const std::string> patterns, const RemoteStore& store) {
  if (patterns.empty()) throw ConfigError("TarShards needs a shard, and the list is empty");
  Paths shards;
  for (const std::string& pattern : patterns) {
    if (pattern.starts_with("pipe:")) {
      throw ConfigError("a pipe: command is not run. Pass the shards' own paths or addresses.");
    }
    if (is_address(pattern)) {
      const bool has_braces = pattern.find('{') != std::string::npos;
      for (const std::string& address : has_braces ? expand_braces(pattern) : Paths{pattern}) {
        const Paths found = find_remote_shards(address, store);
        shards.insert(shards.end(), found.begin(), found.end());
      }
      continue;
    }
    for (const std::string& path : expand_pattern(pattern)) add_shards(path, shards);
  }
  return shards;
}

}  // namespace feedline
