#include "sources/tar/shard_paths.h"

#include <algorithm>

#include "core/text.h"
#include "feedline/error.h"
#include "io/directory.h"
#include "io/patterns.h"
#include "sources/file_names.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<std::string>;

bool is_there(const std::string& path) {
  std::error_code error;
  return fs::exists(path, error);
}

void add_shards(const std::string& path, Paths& shards) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return shards.push_back(path);
  const Paths inside = shards_in_folder(path);
  if (inside.empty()) {
    throw ConfigError(concat("the folder ", path,
                             " has no .tar, .tar.gz or .tgz files. For those "
                             "of its subfolders, pass ",
                             fs::path(path) / "**/*.tar", "."));
  }
  shards.insert(shards.end(), inside.begin(), inside.end());
}

}  // namespace

Paths shards_in_folder(const fs::path& folder) {
  Paths shards;
  list_directory(folder, [&](std::string_view name, bool is_directory) {
    if (!is_directory && is_shard(name) && !name.starts_with('.')) shards.push_back(folder / name);
  });
  std::sort(shards.begin(), shards.end());
  return shards;
}

Paths find_shards(std::span<const std::string> patterns) {
  if (patterns.empty()) throw ConfigError("TarShards needs a shard, and the list is empty");
  Paths shards;
  for (const std::string& pattern : patterns) {
    if (pattern.find("://") != std::string::npos || pattern.starts_with("pipe:")) {
      throw ConfigError(concat(pattern, " is no path. Only files are read, so download it first."));
    }
    for (const std::string& path : is_there(pattern) ? Paths{pattern} : expand_braces(pattern)) {
      const Paths matches =
          is_there(path) || !is_pattern(path) ? Paths{path} : expand_wildcards(path);
      if (matches.empty()) throw ConfigError(concat("no file matches ", path));
      for (const std::string& match : matches) add_shards(match, shards);
    }
  }
  return shards;
}

}  // namespace feedline
