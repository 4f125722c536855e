#include "sources/file_patterns.h"

#include <filesystem>
#include <set>

#include "core/text.h"
#include "feedline/detail/source_access.h"
#include "feedline/error.h"
#include "io/directory.h"
#include "io/patterns.h"

namespace feedline {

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
