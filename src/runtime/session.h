#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "feedline/loader.h"
#include "runtime/engine.h"
#include "runtime/error_log.h"
#include "sampling/progress.h"

namespace feedline::detail {

/// What a Loader and its Epochs share. It keeps the pipeline aimed at the batch that will be asked
/// for next. Thread-safe.
///
/// A pass is known by a ticket, which starts as zero and which these methods update.
class Session {
 public:
  Session(AnySource source, const std::vector<AnyOp>& ops, const LoaderOptions& options,
          Hooks hooks, std::optional<std::uint64_t> drawn_seed);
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
  std::int64_t next_epoch();
  LoaderState save();
  void restore(const LoaderState& state);

  /// As Order::take_seed.
  void take_seed(std::uint64_t seed);

  /// Without the lock, its seed must not be read.
  const Order& order() const { return order_; }
  Engine& engine() { return engine_; }
  std::vector<DataError> errors();
  std::string explain();

 private:
  using Lock = Engine::Lock;
  using Arrival = Engine::Arrival;

  Lock join_pass(std::uint64_t& ticket);
  Position wanted() const { return live_pass_ != 0 ? progress_.current() : progress_.upcoming(); }
  void aim();
  /// For a pass, or with a ticket of zero, for a peek.
  Arrival await(Lock& lock, std::uint64_t ticket, Deadline deadline);

  // Guarded by the engine's lock.
  Order order_;
  Progress progress_;
  ErrorLog error_log_;
  std::uint64_t passes_ = 0;
  std::uint64_t live_pass_ = 0;    // Zero between passes.
  std::optional<Position> aimed_;  // Of the pipeline's next batch.

  Engine engine_;
};

}  // namespace feedline::detail
