// readdir, not std::filesystem, which builds and splits a path for every entry.
#include "io/directory.h"

#include <dirent.h>
#include <sys/stat.h>

#include <cerrno>
#include <memory>

#include "core/text.h"
#include "feedline/error.h"
#include "io/file.h"

namespace feedline {
namespace {

[[noreturn]] void fail(const std::string& path, int error = errno) {
  const std::string cause = concat("cannot list the folder ", path, ": ", system_message(error));
  if (is_storage_failure(error)) throw_storage_error(cause, error);
  throw ConfigError(cause);
}

bool is_directory(const std::string& path, DIR* parent, const dirent& entry) {
  if (entry.d_type != DT_LNK && entry.d_type != DT_UNKNOWN) return entry.d_type == DT_DIR;
  struct stat status = {};
  if (fstatat(dirfd(parent), entry.d_name, &status, 0) == 0) return S_ISDIR(status.st_mode);
  if (is_storage_failure(errno)) fail(path);
  return false;
}

}  // namespace

std::filesystem::file_status look_up(const std::filesystem::path& path, bool follows_links) {
  std::error_code error;
  const std::filesystem::file_status status = follows_links
                                                  ? std::filesystem::status(path, error)
                                                  : std::filesystem::symlink_status(path, error);
  if (error && is_storage_failure(error.value())) {
    throw_storage_error(concat("cannot look up ", path.string(), ": ", error.message()),
                        error.value());
  }
  return status;
}

DirectoryId identify_directory(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) fail(path);
  return {status.st_dev, status.st_ino};
}

void list_directory(const std::string& path,
                    const std::function<void(std::string_view, bool)>& visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path.c_str()), closedir);
  if (!directory) fail(path);
  while (true) {
    errno = 0;
    const dirent* entry = readdir(directory.get());  // NOLINT(concurrency-mt-unsafe): ours alone.
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") visit(name, is_directory(path, directory.get(), *entry));
  }
  if (errno != 0) fail(path);
}

}  // namespace feedline
