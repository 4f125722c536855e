#pragma once

#include <functional>
#include <map>
#include <string>

#include "core/clock.h"
#include "feedline/detail/mutex.h"

namespace feedline {

/// Limits the requests in flight to a server that says it is overloaded. Each such answer lowers
/// the limit by one, and twenty others raise it by one, so stray faults cost no speed. Thread-safe.
class Throttle {
  struct Server {
    int in_flight = 0;
    double limit = 0;
    Clock::time_point limited_until = {};
    Clock::time_point paused_until = {};
  };
  using Servers = std::map<std::string, Server>;

 public:
  /// The right to have one request in flight.
  class Permit {
   public:
    /// Meanwhile calls `waiting`, which may throw, and tells it whether the server is paused.
    Permit(Throttle& throttle, const std::string& server,
           const std::function<void(bool is_paused)>& waiting);
    Permit(const Permit&) = delete;
    Permit& operator=(const Permit&) = delete;
    ~Permit();

    void note_overload() { is_overloaded_ = true; }
    /// Lets no request to the server begin for so long.
    void pause_server(Clock::duration duration) { paused_until_ = Clock::now() + duration; }

   private:
    Throttle& throttle_;
    Servers::iterator server_;
    bool is_overloaded_ = false;
    Clock::time_point paused_until_ = {};
  };

 private:
  Mutex mutex_;
  CondVar released_;
  Servers servers_ GUARDED_BY(mutex_);  // Only those that are busy, limited or paused.
};

}  // namespace feedline
