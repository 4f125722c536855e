#include "feedline/detail/seed.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <system_error>

#include "feedline/error.h"

namespace feedline::detail {
namespace {

std::atomic<std::uint64_t (*)()> seed_source = nullptr;
std::atomic<pid_t> seed_source_process = 0;

}  // namespace

std::uint64_t draw_seed() {
  const auto source = seed_source.load();
  if (source != nullptr && seed_source_process == getpid()) return source();
  std::uint64_t seed = 0;
  if (getentropy(&seed, sizeof(seed)) == 0) return seed;
  throw ConfigError("the system gives no random seed (" + std::generic_category().message(errno) +
                    "). Pass seed=.");
}

void set_seed_source(std::uint64_t (*source)()) {
  seed_source_process = getpid();
  seed_source = source;
}

}  // namespace feedline::detail
