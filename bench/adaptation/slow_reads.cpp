// Makes a local folder behave like slow network storage, for a program that has this library in
// LD_PRELOAD. A delayed read sleeps, and costs no CPU.
//
//   SLOW_READS_FOLDER  the files below it are slow: an absolute path without links
//   SLOW_READS_MS      the delay
//   SLOW_READS_SHARE   the share of reads that get it, drawn at random; by default all
#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <random>
#include <string>
#include <string_view>
#include <thread>

namespace {

std::atomic<long> delayed = 0;

std::string variable(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets them.
  return value != nullptr ? value : otherwise;
}

bool is_slow(int descriptor) {
  // Never destroyed, since a read may outlast main.
  static const auto* const folder = new std::string(variable("SLOW_READS_FOLDER", "-") + "/");
  std::array<char, PATH_MAX> path;
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  const ssize_t length = readlink(link.c_str(), path.data(), path.size());
  return length > 0 && std::string_view(path.data(), length).starts_with(*folder);
}

void delay() {
  static const double kMilliseconds = std::stod(variable("SLOW_READS_MS", "0"));
  static const double kShare = std::stod(variable("SLOW_READS_SHARE", "1"));
  thread_local std::minstd_rand random(std::random_device{}());
  if (!std::bernoulli_distribution(kShare)(random)) return;
  ++delayed;
  std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(kMilliseconds));
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// Lets a benchmark make sure that its reads came this way.
long slow_reads_delayed() {
  return delayed;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t preadv2(int descriptor, const iovec* parts, int count, off_t offset, int flags) {
  static auto* const real = reinterpret_cast<decltype(&preadv2)>(dlsym(RTLD_NEXT, "preadv2"));
  if (is_slow(descriptor)) {
    // Such a file system cannot say beforehand whether a read will have to wait.
    if ((flags & RWF_NOWAIT) != 0) {
      errno = EOPNOTSUPP;
      return -1;
    }
    delay();
  }
  return real(descriptor, parts, count, offset, flags);
}
}
#pragma GCC visibility pop
