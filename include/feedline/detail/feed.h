#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "feedline/detail/hooks.h"
#include "feedline/loader.h"

namespace feedline::detail {

/// A loader without an order of its own: it makes the batches that it is told to, such as those of
/// a PyTorch sampler. Its methods are safe from any thread, and throw Error in a forked child.
class Feed {
 public:
  /// The options of order and of errors are unused, and batch_size only sizes the ring.
  Feed(AnySource source, const std::vector<AnyOp>& ops, const LoaderOptions& options, Hooks hooks);

  /// Asks for one more batch, with a key for each row's random draws. It never waits.
  /// Throws std::out_of_range for an index that the source lacks.
  void push(std::vector<std::int64_t> indices, std::vector<std::uint64_t> keys);
  /// Waits for the oldest batch that was pushed, and names no stream. An error takes its place.
  Batch pop();
  /// Waits until pop() would return at once, or until `timeout` has passed, and says which.
  bool wait_for(std::chrono::nanoseconds timeout);
  /// Pushed and not yet popped.
  std::int64_t pending() const;
  /// Forgets all pending batches.
  void discard();

  LoaderStats stats() const;
  std::string explain() const;
  const std::vector<Device>& devices() const;
  void close();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace feedline::detail
