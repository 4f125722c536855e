#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/process.h"
#include "feedline/detail/hooks.h"
#include "feedline/loader.h"
#include "io/disk_index.h"
#include "runtime/ring/ring.h"
#include "runtime/stats/monitor.h"

namespace feedline {

/// A running pipeline with all that it needs, whoever decides its order. Its lock guards its
/// owner's state too, and is never held while waiting for a batch.
class Engine {
 public:
  using Lock = std::unique_lock<std::mutex>;
  enum class Arrival : std::uint8_t { kReady, kNone, kTimedOut };

  /// The ring is sized for batches of `rows`.
  Engine(AnySource source, const std::vector<AnyOp>& ops, const LoaderOptions& options,
         std::int64_t rows, detail::Hooks hooks, ErrorPolicy policy);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  bool forked() const { return origin_.forked(); }
  /// Throws Error in a forked child.
  Lock lock();
  /// Also throws once closed.
  Lock lock_open();

  // These five need the lock.
  /// As Ring::start.
  void start(std::shared_ptr<detail::PlanStream> plans);
  bool is_open() const { return ring_ != nullptr; }
  /// Throws Error once closed.
  Ring& pipeline();
  /// Waits until the pipeline has an outcome. `is_wanted` is asked first, and after each wake-up.
  /// It issues the warnings of the pipeline's threads, with the lock released.
  Arrival await(Lock& lock, Deadline deadline, const std::function<bool()>& is_wanted);
  /// Follows the pop() of a batch. Returns a warning to give once the lock is released, or nothing.
  [[nodiscard]] std::optional<std::string> count_delivery(const Batch& batch);

  /// For when the answer of an `is_wanted` may have changed.
  void wake_waiters() { arrivals_.notify(); }

  const Source& source() const { return *source_; }
  const std::vector<Device>& devices() const { return destination_.devices(); }
  LoaderStats stats();
  std::string explain() const;
  /// An empty path only ends the recording.
  void trace(const std::filesystem::path& file);
  void trim();
  void close();

 private:
  ForkDetector origin_;
  AnySource source_;
  Settings settings_;
  Destination destination_;
  std::unique_ptr<DiskIndex> index_;  // Null without seek_index.
  Plan plan_;
  BatchLayout layout_;
  Gauges gauges_;
  ReadStage read_stage_;
  std::unique_ptr<SampleCache> cache_;  // Null without a budget.
  Supply supply_;
  ErrorPolicy policy_;
  Blueprint blueprint_ = {supply_, policy_, plan_, layout_, destination_};
  Wakeup arrivals_;

  std::mutex mutex_;
  Monitor monitor_;
  DepthTuner depth_tuner_;
  Clock::duration waited_ = {};  // For the next batch, so far.

  std::mutex closing_mutex_;    // Taken before mutex_.
  std::unique_ptr<Ring> ring_;  // Null once closed. Last, so that it stops first.
};

}  // namespace feedline
