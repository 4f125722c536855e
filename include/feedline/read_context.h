#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>
#include <string>

namespace feedline {

class WarningQueue;

/// What reads report for a loader's stats(). It belongs to one thread.
struct ReadCounters {
  std::int64_t from_network = 0;
  std::int64_t from_disk_cache = 0;
  /// Spent waiting for a source or an op that is not thread-safe.
  std::chrono::nanoseconds lock_wait = {};
};

/// What one read may do, and where it reports. It owns nothing, so a copy must not outlive the call
/// that it was given to.
class ReadContext {
 public:
  /// For a read outside a loader. It may wait, is never cancelled, and warns at once.
  ReadContext() = default;
  /// For a read that may wait until `stop` is requested.
  explicit ReadContext(const std::stop_token& stop, ReadCounters* counters = nullptr,
                       WarningQueue* warnings = nullptr)
      : stop_(&stop), counters_(counters), warnings_(warnings) {}
  explicit ReadContext(std::stop_token&&, ReadCounters* = nullptr,
                       WarningQueue* = nullptr) = delete;

  /// If not, a read that knows it would wait for a disk or a server returns kWouldWait instead.
  bool may_wait() const { return mode_ == Mode::kWaiting; }
  /// Whether the caller holds Python's GIL. Only a source whose traits take it is read so.
  bool holds_gil() const { return mode_ == Mode::kUnderGil; }

  /// Copies that differ in those two answers alone. A read under the GIL may not wait.
  ReadContext waiting(bool may = true) const { return in(may ? Mode::kWaiting : Mode::kQuick); }
  ReadContext under_gil() const { return in(Mode::kUnderGil); }

  /// It is stopped once the sample is no longer wanted, as when the loader is closed.
  std::stop_token stop_token() const { return stop_ != nullptr ? *stop_ : std::stop_token(); }
  /// Throws StorageError if so. A long wait calls this many times a second, with no mutex held,
  /// since outside a loader it lets Python handle Ctrl-C.
  void check_cancelled() const;

  /// The warning reaches the loader's consumer on its own thread, once for each text.
  void warn(const std::string& message) const;
  void count(const ReadCounters& more) const;

 private:
  enum class Mode : std::uint8_t { kWaiting, kQuick, kUnderGil };

  ReadContext in(Mode mode) const {
    ReadContext copy = *this;
    copy.mode_ = mode;
    return copy;
  }

  const std::stop_token* stop_ = nullptr;
  ReadCounters* counters_ = nullptr;
  WarningQueue* warnings_ = nullptr;
  Mode mode_ = Mode::kWaiting;
};

}  // namespace feedline
