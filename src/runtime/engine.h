#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/process.h"
#include "feedline/detail/hooks.h"
#include "feedline/loader.h"
#include "io/disk_index.h"
#include "runtime/pipeline.h"

namespace feedline {

/// A running pipeline with all that it needs, whoever decides its order. Its lock guards its
/// owner's state too, and is never held while waiting for a batch.
class Engine {
 public:
  using Lock = std::unique_lock<std::mutex>;
  enum class Arrival : std::uint8_t { kReady, kNone, kTimedOut };

  /// The ring is sized for batches of `rows`.
  Engine(AnySource source, std::vector<AnyOp> ops, const LoaderOptions& options, std::int64_t rows,
         detail::Hooks hooks, ErrorPolicy policy);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() = default;

  bool forked() const { return origin_.forked(); }
  /// Throws Error in a forked child.
  Lock lock();
  /// Also throws once closed.
  Lock lock_open();

  // These four need the lock.
  bool is_open() const { return pipeline_ != nullptr; }
  /// Throws Error once closed.
  Pipeline& pipeline();
  /// Waits until the pipeline has an outcome. `is_wanted` is asked first, and after each wake-up.
  Arrival await(Lock& lock, Deadline deadline, const std::function<bool()>& is_wanted);
  void count_delivery(const Batch& batch);

  /// For when the answer of an `is_wanted` may have changed.
  void wake_waiters() { arrivals_.notify(); }

  const std::vector<Device>& devices() const { return destination_.devices(); }
  LoaderStats stats();
  std::string explain() const;
  void trim();
  void close();

 private:
  ForkDetector origin_;
  AnySource source_;
  int threads_;
  int prefetch_;
  Destination destination_;
  std::unique_ptr<DiskIndex> index_;  // Null without seek_index.
  Plan plan_;
  BatchLayout layout_;
  Reading reading_;
  Wakeup arrivals_;

  std::mutex mutex_;
  LoaderStats stats_;
  Clock::time_point first_delivery_;
  Clock::time_point last_activity_;

  std::mutex closing_mutex_;            // Taken before mutex_.
  std::unique_ptr<Pipeline> pipeline_;  // Null once closed. Last, so that it stops first.
};

}  // namespace feedline
