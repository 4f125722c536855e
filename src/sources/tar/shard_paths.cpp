#include "sources/tar/shard_paths.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"
#include "io/cache_folder.h"
#include "io/open.h"
#include "io/patterns.h"
#include "sources/file_names.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<std::string>;

bool is_visible_shard(std::string_view name) {
  return is_shard(name) && !name.starts_with('.');
}

/// Also in forms that a folder does not stand for, such as 7.tar.zst and 7.tar.1.
bool is_named_like_shard(std::string_view name) {
  const std::string lower = ascii::lower(name);
  return !is_sidecar(name) && !has_extension(name, image_extensions()) &&
         (is_shard(name) || lower.find(".tar.") != std::string::npos ||
          lower.find(".tar?") != std::string::npos || lower.ends_with(".tbz2") ||
          lower.ends_with(".txz") || lower.ends_with(".tzst"));
}

/// One that lies under the tree's root, and is none of the shards that the root stands for.
std::optional<std::string> find_other_shard(const FileTree& tree) {
  constexpr std::size_t kMostOpened = 64;
  constexpr std::size_t kMagicOffset = 257;
  std::set<DirectoryId> visited;
  for (Paths folders = {""}; !folders.empty();) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    std::set<std::string> named;
    std::set<std::string> unknown;
    try {
      const std::optional<DirectoryId> id = tree.identify(folder);
      if (id && !visited.insert(*id).second) continue;
      tree.list(folder, [&](std::string_view name, bool is_directory) {
        if (is_litter(name, is_directory) || name == CacheFolder::kShards) return;
        if (is_directory) {
          folders.push_back(concat(folder, name, '/'));
        } else if (is_named_like_shard(name)) {
          if (!folder.empty() || !is_visible_shard(name)) named.emplace(name);
        } else if (folder.empty() && !is_sidecar(name) &&
                   !has_extension(name, image_extensions())) {
          unknown.emplace(name);
        }
      });
    } catch (const ConfigError&) {
      continue;  // A subfolder that cannot be listed holds nothing of this user's.
    }
    if (!named.empty()) return folder + *named.begin();
    std::size_t opened = 0;
    for (auto name = unknown.begin(); name != unknown.end() && opened++ < kMostOpened; ++name) {
      const std::string start = tree.read_start(*name);
      if (start.size() > kMagicOffset && start.compare(kMagicOffset, 5, "ustar") == 0) return *name;
    }
  }
  return std::nullopt;
}

/// `folder` is the tree's root as messages show it, and ends with a slash.
void refuse_other_shards(const FileTree& tree, const std::string& folder) {
  const std::optional<std::string> other = find_other_shard(tree);
  if (!other) return;
  throw ConfigError(concat("the folder ", folder, " stands for its own .tar, .tar.gz and .tgz ",
                           "files, which would leave out ", *other,
                           ". Name the shards that you mean with a pattern or a list of them, such "
                           "as \"",
                           folder, "*.tar\", or \"", folder, "**/*.tar\" for subfolders too."));
}

Paths local_shards(const std::string& path) {
  if (!fs::is_directory(look_up(path))) return {path};
  const std::string folder = fs::path(path) / "";
  Paths shards = shards_in_folder(FileTree(folder), folder);
  if (shards.empty()) {
    throw ConfigError(concat("the folder ", path, " has no .tar, .tar.gz or .tgz files. For those ",
                             "of its subfolders, pass ", fs::path(path) / "**/*.tar", "."));
  }
  refuse_other_shards(FileTree(folder), folder);
  return shards;
}

Paths remote_shards(const std::string& text, const RemoteStore& store) {
  const Address address = Address::parse(text);
  const bool is_folder = address.path.ends_with('/') && address.query.empty();
  if (!is_folder && (address.is_http() || is_shard(text) || store.exists(address))) return {text};
  if (address.is_http()) {
    throw ConfigError(concat(address.shown(), " cannot be listed, as HTTP has no way to. Name the ",
                             "shards with a range, as in train-{0000..0146}.tar."));
  }
  const FileTree tree(store, address.as_folder());
  const std::string folder = address.as_folder().shown();
  Paths shards = shards_in_folder(tree, folder);
  if (shards.empty()) throw ConfigError(concat("no shard lies in ", address.shown()));
  refuse_other_shards(tree, folder);
  return shards;
}

}  // namespace

Paths shards_in_folder(const FileTree& tree, const std::string& folder) {
  Paths shards;
  tree.list("", [&](std::string_view name, bool is_directory) {
    if (!is_directory && is_visible_shard(name)) shards.push_back(concat(folder, name));
  });
  std::ranges::sort(shards);
  return shards;
}

Paths find_shards(std::span<const std::string> patterns, const HubSplit& split,
                  const RemoteStore& store) {
  if (patterns.empty()) throw ConfigError("TarShards needs a shard, and the list is empty");
  Paths shards;
  for (const std::string& pattern : patterns) {
    if (pattern.starts_with("pipe:")) {
      throw ConfigError("a pipe: command is not run. Pass the shards' own paths or addresses.");
    }
    for (const std::string& place : expand_data_set(pattern, split, is_shard, store)) {
      const Paths found = is_address(place)
                              ? opening(place, [&] { return remote_shards(place, store); })
                              : local_shards(place);
      shards.insert(shards.end(), found.begin(), found.end());
    }
  }
  refuse_files_behind_links(patterns, shards);
  return shards;
}

}  // namespace feedline
