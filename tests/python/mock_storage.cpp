// Preloaded, it makes some files behave as other storage would. The variables are read at each
// call, so a test can change them as it goes:
//
//   MOCK_NETWORK  a folder that lies on NFS
//   MOCK_FAILING  "CALL ERRNO PATH": that call fails for all that starts with PATH. CALL is open,
//                 read, list or stat
//
// The system's headers are left out where they would rename or inline these functions.
#include <dlfcn.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string>
#include <string_view>

namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): set between reads.
  return value != nullptr ? value : "";
}

bool fails(std::string_view call, std::string_view path) {
  std::istringstream setting(variable("MOCK_FAILING"));
  std::string failing_call;
  int error = 0;
  std::string start;
  setting >> failing_call >> error >> start;
  if (failing_call != call || !path.starts_with(start)) return false;
  errno = error;
  return true;
}

template <typename Result, typename... Arguments>
Result call_real(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int open(const char* path, int flags, unsigned mode) {
  return fails("open", path) ? -1 : call_real<int>("open", path, flags, mode);
}

long preadv2(int descriptor, const void* parts, int count, long offset, int flags) {
  std::error_code error;
  const std::string path =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), error);
  return fails("read", path) ? -1
                             : call_real<long>("preadv2", descriptor, parts, count, offset, flags);
}

void* opendir(const char* path) {
  return fails("list", path) ? nullptr : call_real<void*>("opendir", path);
}

int stat(const char* path, void* status) {
  return fails("stat", path) ? -1 : call_real<int>("stat", path, status);
}

/// The file system's type is the first member of the result.
int statfs(const char* path, long* type) {
  constexpr long kNfs = 0x6969;
  const int result = call_real<int>("statfs", path, type);
  const std::string network = variable("MOCK_NETWORK");
  if (result == 0 && !network.empty() && std::string_view(path).starts_with(network)) *type = kNfs;
  return result;
}
}
#pragma GCC visibility pop
