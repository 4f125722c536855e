// When to try again, and when to give up.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "core/clock.h"
#include "feedline/detail/mutex.h"
#include "feedline/read_context.h"

namespace feedline {

/// Lets the reads of a server that is gone fail together, rather than each after a time-out of its
/// own. That holds only among reads with one stop token: a loader that is told to try again has a
/// new one, and waits anew. Thread-safe.
class OutageWatch {
 public:
  void note_answer(const std::string& server);
  bool has_answered_since(const std::string& server, Clock::time_point since) {
    return last_answer(server).load() > since;
  }
  /// For a read that has had nothing since `since`. Unless others have, the server is gone.
  void note_time_out(const std::string& server, Clock::time_point since, const std::string& cause,
                     const std::stop_token& stop);
  /// Throws StorageError if another read has just found the server gone.
  void check(const std::string& server, const ReadContext& context);

 private:
  struct Outage {
    std::string server;
    std::stop_token among;
    std::string cause;
  };

  std::atomic<Clock::time_point>& last_answer(const std::string& server);

  // By a hash of the server's name, since a list may name millions.
  std::array<std::atomic<Clock::time_point>, 64> last_answers_ = {};
  std::atomic<Clock::time_point> outage_end_ = {};
  Mutex mutex_;
  Outage outage_ GUARDED_BY(mutex_);
};

/// The clock of one read, over all its tries. Its methods throw StorageError once the time-out has
/// passed without progress, or the read is stopped.
class RetryTimer {
 public:
  /// `server` is fit for messages.
  RetryTimer(std::string server, Clock::duration timeout, OutageWatch& watch,
             const ReadContext& context);

  void start_try();
  /// False if this try has been silent for so long that a new connection is the better bet.
  bool keep_waiting(std::int64_t received);
  /// Waits before the next try: longer each time, or for as long as the server asks.
  void back_off(const std::string& fault, std::optional<std::int64_t> asked_seconds);
  /// For a try that a Throttle holds back. The time does not count while the server answers others,
  /// or has said when its quota returns.
  void hold(bool is_paused);
  void note_answer() { watch_.note_answer(server_); }

 private:
  void check();

  std::string server_;
  Clock::duration timeout_;
  OutageWatch& watch_;
  ReadContext context_;
  std::string fault_ = "it did not answer";
  Clock::duration pause_;
  Clock::duration paused_ = {};  // By hold(), in all.
  Clock::duration silence_allowed_;

  // Only bytes beyond those of earlier tries are progress, or one that always breaks at the same
  // place would be repeated for ever.
  std::int64_t most_received_ = 0;
  Clock::time_point last_progress_;
  std::int64_t received_ = 0;
  Clock::time_point last_activity_;
};

}  // namespace feedline
