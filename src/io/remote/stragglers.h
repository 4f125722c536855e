#pragma once

#include <array>
#include <string>

#include "core/clock.h"
#include "feedline/detail/mutex.h"

namespace feedline {

/// Tells which requests have waited so much longer than is usual for their server that a second one
/// would probably be answered first. Thread-safe.
class StragglerWatch {
 public:
  /// `latency` is the time until the body began.
  void note_answer(const std::string& server, Clock::duration latency);
  /// It agrees for one request in twenty at most, so a server that slows down is not swamped.
  bool should_resend(const std::string& server, Clock::duration waited);

 private:
  struct Server {
    int answers = 0;  // Up to those that the mean covers.
    Clock::duration mean_latency = {};
    double resends_left = 0;
  };

  Server& state_of(const std::string& server) REQUIRES(mutex_);

  Mutex mutex_;
  // By a hash of the server's name, since a list may name millions.
  std::array<Server, 64> servers_ GUARDED_BY(mutex_);
};

}  // namespace feedline
