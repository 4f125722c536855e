#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/process.h"
#include "feedline/loader.h"
#include "io/disk_index.h"
#include "order/progress.h"
#include "runtime/pipeline.h"

namespace feedline::detail {

/// What a Loader and its Epochs share. It keeps the pipeline aimed at the batch that will be asked
/// for next. Thread-safe; its lock is never held while waiting for a batch.
///
/// A pass is known by a ticket, which starts as zero and which these methods update.
class Session {
 public:
  Session(AnySource source, std::vector<AnyOp> ops, const LoaderOptions& options,
          Allocator host_allocator);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() = default;

  /// `streams` is empty, or has one for each device.
  std::optional<Batch> next(std::uint64_t& ticket, const std::vector<Stream>& streams);
  bool wait_for_next(std::uint64_t& ticket, Deadline deadline);
  void abandon(std::uint64_t ticket) noexcept;

  std::optional<Batch> peek(const std::vector<Stream>& streams);
  bool wait_to_peek(Deadline deadline);

  void set_epoch(std::int64_t epoch);
  LoaderState save();
  void restore(const LoaderState& state);

  const Order& order() const { return order_; }
  const std::vector<Device>& devices() const { return destination_.devices(); }
  LoaderStats stats();
  std::string explain() const;
  /// Throws unless batches can still be had.
  void check_usable();
  void trim();
  void close();

 private:
  using Lock = std::unique_lock<std::mutex>;
  enum class Arrival : std::uint8_t { kReady, kNone, kTimedOut };

  Lock lock_in_this_process();
  Lock lock_open();
  Lock join_pass(std::uint64_t& ticket);
  Position wanted() const { return live_pass_ != 0 ? progress_.current() : progress_.upcoming(); }
  void aim();
  /// For a pass, or with a ticket of zero, for a peek.
  Arrival await(Lock& lock, std::uint64_t ticket, Deadline deadline);
  void count_delivery(const Batch& batch);

  ForkDetector origin_;
  AnySource source_;
  Order order_;
  int threads_;
  int prefetch_;
  Destination destination_;
  std::unique_ptr<DiskIndex> index_;  // Null without seek_index.
  Plan plan_;
  BatchLayout layout_;
  Wakeup arrivals_;

  std::mutex mutex_;
  Progress progress_;
  std::uint64_t passes_ = 0;
  std::uint64_t live_pass_ = 0;    // Zero between passes.
  std::optional<Position> aimed_;  // Of the pipeline's next batch.
  LoaderStats stats_;
  Clock::time_point first_delivery_;
  Clock::time_point last_activity_;

  std::mutex closing_mutex_;            // Taken before mutex_.
  std::unique_ptr<Pipeline> pipeline_;  // Null once closed. Last, so that it stops first.
};

}  // namespace feedline::detail
