#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedline/batch.h"
#include "feedline/op.h"
#include "feedline/options.h"
#include "feedline/source.h"
#include "feedline/state.h"
#include "feedline/stats.h"

namespace feedline {
namespace detail {
class Session;
struct LoaderAccess;
}  // namespace detail

/// One pass over a loader, for one thread at a time. It begins when its first batch is asked for;
/// an earlier pass then throws Error if it is used again. It keeps its loader running.
class Epoch {
 public:
  Epoch(Epoch&& other) noexcept = default;
  Epoch& operator=(Epoch&& other) noexcept;
  ~Epoch();

  /// Waits for the next batch; nothing once the epoch is over. A DataError takes the place of its
  /// batch, and the next call goes on with the one after.
  std::optional<Batch> next();

  /// Waits until next() would return at once, or until `timeout` has passed, and says which.
  bool wait_for(std::chrono::nanoseconds timeout);

  /// For range-for. It drops each batch before it waits for the next.
  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Epoch& epoch) : epoch_(&epoch), batch_(epoch.next()) {}
    const Batch& operator*() const { return batch_.value(); }
    const Batch* operator->() const { return &batch_.value(); }
    Iterator& operator++() {
      batch_.reset();
      batch_ = epoch_->next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !batch_; }

   private:
    Epoch* epoch_;
    std::optional<Batch> batch_;
  };
  Iterator begin() { return Iterator(*this); }
  static std::default_sentinel_t end() { return {}; }

 private:
  friend class Loader;
  friend struct detail::LoaderAccess;
  Epoch(std::shared_ptr<detail::Session> session, std::vector<Stream> streams);

  std::shared_ptr<detail::Session> session_;
  std::vector<Stream> streams_;
  std::uint64_t pass_ = 0;  // Its number, or zero until the pass begins.
};

/// Turns a source and a list of ops into batches. It starts to prefetch at construction. Its
/// methods are safe from any thread, and throw Error in a forked child.
class Loader {
 public:
  /// Throws ConfigError for a wrong argument, and DeviceError for a missing GPU or memory.
  Loader(const AnySource& source, const std::vector<AnyOp>& ops, const LoaderOptions& options);

  Loader(Loader&&) noexcept = default;
  Loader& operator=(Loader&&) noexcept = default;
  /// Closes the loader, unless an Epoch still uses it.
  ~Loader() = default;

  /// Batches in a whole epoch, the same on every rank. Throws Error if the sampler cannot tell.
  std::int64_t size() const;

  /// The next pass. It starts at the beginning of the next epoch, even if the last was abandoned.
  /// On a GPU, `stream` is recorded on each batch, as by Batch::record_stream.
  ///
  /// Among several ranks, a pass that took only one batch does not count. If they shuffle, a pass
  /// throws ConfigError without a seed, or if it follows an abandoned one with no set_epoch().
  Epoch epoch(Stream stream = nullptr);
  /// As above, with a stream for each of the loader's devices.
  Epoch epoch(std::vector<Stream> streams);

  /// The batch that would be delivered next, without delivering it. It is the caller's to change,
  /// since the loader then prefetches afresh.
  std::optional<Batch> peek(Stream stream = nullptr);

  /// Makes the next pass epoch `epoch`; later ones count on from there. A restored position in
  /// that same epoch is kept.
  void set_epoch(std::int64_t epoch);
  /// The epoch that the next pass will be, or will continue: where a resumed loop starts.
  std::int64_t next_epoch() const;

  /// Counts delivered batches only, not prefetched ones.
  LoaderState state_dict() const;
  /// The next pass continues from `state`, and with its seed if the loader was given none. Throws
  /// ConfigError, and changes nothing, if it comes from another seed, order or data set.
  void load_state_dict(const LoaderState& state);

  /// The bad samples that were replaced in the batches delivered so far, each listed once.
  std::vector<DataError> errors() const;
  LoaderStats stats() const;
  /// What happens to a sample, and where, in a few lines of text.
  std::string explain() const;

  /// Records what the loader's threads do into `file`, for Perfetto, until stop_trace() or close().
  /// Throws ConfigError if it cannot be written.
  void trace(const std::filesystem::path& file);
  /// Throws Error if some of the recording could not be written.
  void stop_trace();

  const Source& source() const;
  /// The first of devices().
  Device device() const;
  const std::vector<Device>& devices() const;

  /// Frees the buffers that the ring grew by while batches were held.
  void trim();
  /// Stops the workers and frees the ring. Held batches stay valid. A second call does no harm.
  void close();

 private:
  friend struct detail::LoaderAccess;
  explicit Loader(std::shared_ptr<detail::Session> session) : session_(std::move(session)) {}

  std::shared_ptr<detail::Session> session_;
};

}  // namespace feedline
