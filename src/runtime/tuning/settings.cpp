#include "runtime/tuning/settings.h"

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>

#include "core/text.h"
#include "feedline/detail/framework.h"
#include "feedline/error.h"
#include "io/cache_folder.h"
#include "runtime/tuning/process_limits.h"

namespace feedline {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kMaxPrefetch = 4096;
constexpr int kMostAddedSlots = 29;

int checked_count(const char* option, int count, int least, int most) {
  if (count >= least && count <= most) return count;
  throw ConfigError(
      concat(option, " must be from ", least, " to ", most, ", or left out, not ", count));
}

/// One batch ready, one being finished and one being started; more if few rows would leave
/// threads idle behind a slow sample.
int default_prefetch(std::int64_t batch_size, int threads) {
  return 3 + static_cast<int>(2 * std::int64_t{threads} / batch_size);
}

/// A remote read holds a few descriptors, and the trainer needs some too. Many threads in a guarded
/// source would only queue for its lock.
int default_reads_in_flight(bool source_is_guarded, int threads) {
  rlimit descriptors = {.rlim_cur = 1024, .rlim_max = 1024};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  const rlim_t wanted = std::max(source_is_guarded ? 16 : 256, threads);
  return static_cast<int>(std::clamp<rlim_t>(descriptors.rlim_cur / 8, 1, wanted));
}

}  // namespace

Settings::Settings(const LoaderOptions& options, bool source_is_guarded)
    : tunes_threads(!options.threads),
      read_ahead_bytes(parse_size("read_ahead", options.read_ahead.text())),
      cache_bytes(parse_size("cache", options.cache.text())),
      reads_at_random(options.shuffle.mode() == Shuffle::Mode::kGlobal) {
  const CpuLimits limits = read_cpu_limits();
  cores = limits.own_cpus;
  memory_limit = read_cgroup_memory("/").value_or(SIZE_MAX) / limits.local_ranks;
  // A cache that filled the cgroup would have the process killed, hours into its first epoch.
  cache_bytes = std::min(cache_bytes, memory_limit / 4 * 3);
  threads = options.threads ? checked_count("threads", *options.threads, 1, kMaxThreads)
                            : std::min(thread_budget(limits), kMaxThreads);
  prefetch = options.prefetch ? checked_count("prefetch", *options.prefetch, 1, kMaxPrefetch)
                              : default_prefetch(options.batch_size, threads);
  deepest_prefetch = prefetch + (options.prefetch ? 0 : kMostAddedSlots);
  reads_in_flight = options.reads_in_flight
                        ? checked_count("reads_in_flight", *options.reads_in_flight, 0, kMaxThreads)
                        : default_reads_in_flight(source_is_guarded, threads);
}

int detail::default_thread_count() {
  return std::min(thread_budget(read_cpu_limits()), kMaxThreads);
}

}  // namespace feedline
