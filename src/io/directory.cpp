// readdir, not std::filesystem, which builds and splits a path for every entry.
#include "io/directory.h"

#include <dirent.h>
#include <sys/stat.h>

#include <cerrno>
#include <memory>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

[[noreturn]] void fail(const std::string& path) {
  throw ConfigError(concat("cannot list the folder ", path, ": ", system_message(errno)));
}

bool is_directory(DIR* parent, const dirent& entry) {
  if (entry.d_type != DT_LNK && entry.d_type != DT_UNKNOWN) return entry.d_type == DT_DIR;
  struct stat status = {};
  return fstatat(dirfd(parent), entry.d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

struct CloseDirectory {
  void operator()(DIR* directory) const { closedir(directory); }
};

}  // namespace

DirectoryId identify_directory(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) fail(path);
  return {status.st_dev, status.st_ino};
}

void list_directory(const std::string& path,
                    const std::function<void(std::string_view, bool)>& visit) {
  const std::unique_ptr<DIR, CloseDirectory> directory(opendir(path.c_str()));
  if (!directory) fail(path);
  while (true) {
    errno = 0;
    const dirent* entry = readdir(directory.get());  // NOLINT(concurrency-mt-unsafe): ours alone.
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") visit(name, is_directory(directory.get(), *entry));
  }
  if (errno != 0) fail(path);
}

}  // namespace feedline
