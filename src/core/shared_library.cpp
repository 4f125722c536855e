#include "core/shared_library.h"

#include <dlfcn.h>

#include <filesystem>
#include <vector>

#include "core/text.h"

namespace feedline {

SharedLibrary::SharedLibrary(const Description& description) : description_(description) {
  std::vector<std::string> folders = {""};
  std::error_code unknown;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", unknown);
  if (program.parent_path().filename() == "bin") {
    folders.push_back(program.parent_path().parent_path() / "lib/");
  }
  std::string cause;
  for (const std::string& folder : folders) {
    for (const char* file : description.files) {
      const std::string path = folder + file;
      handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
      file_ = file;
      if (handle_ != nullptr) return;
      const char* error = dlerror();  // NOLINT(concurrency-mt-unsafe): each thread has its own.
      // A file that is there and does not load tells more than one that is absent.
      if (cause.empty() && error != nullptr &&
          !std::string_view(error).starts_with(path + ": cannot open")) {
        cause = error;
      }
    }
  }
  refuse(cause.empty() ? "it is not installed" : cause);
}

void SharedLibrary::refuse(const std::string& cause) const {
  throw MissingLibrary(
      concat(description_.format, " takes ", description_.name, ", which cannot be loaded (", cause,
             "). Install it, as with `sudo apt-get install ", description_.debian_package,
             "` or, for conda's Python, `conda install -c conda-forge ", description_.conda_package,
             "`."));
}

void* SharedLibrary::address_of(const char* name) const {
  return dlsym(handle_, name);
}

}  // namespace feedline
