// The GIL guards the lock's state. An unlock wakes all waiters, and whichever gets the GIL first
// takes the lock. Handing it to the next in line would instead cost each call a wait for the GIL,
// which is 5 ms while the training loop runs Python.
#include "call_lock.h"

#include <chrono>
#include <list>
#include <thread>

#include "callbacks.h"
#include "feedline/detail/mutex.h"
#include "feedline/detail/waiting.h"
#include "interpreter.h"

namespace feedline::python {

struct CallLock::State {
  using Clock = std::chrono::steady_clock;
  /// For how long other threads may overtake the first in line.
  static constexpr std::chrono::milliseconds kOvertakingTime{50};

  /// A thread's place in the line, for a scope.
  class Waiter {
   public:
    /// The user's threads go first, since the loader's only read ahead.
    explicit Waiter(State& state) : state_(state) {
      if (state.line.empty()) state.reserved_from = Clock::now() + kOvertakingTime;
      if (is_our_thread()) {
        state.line.push_back(this);
      } else {
        state.line.push_front(this);
        state.reserved_from = Clock::now();
      }
    }
    Waiter(const Waiter&) = delete;
    Waiter& operator=(const Waiter&) = delete;
    ~Waiter() {
      if (is_first()) state_.reserved_from = Clock::now() + kOvertakingTime;
      state_.line.remove(this);
      detail::ContextScope::current().count({.lock_wait = Clock::now() - start_});
    }

    bool is_first() const { return !state_.line.empty() && state_.line.front() == this; }

    void sleep() {
      const GilRelease release;
      const Clock::time_point deadline = Clock::now() + detail::kWaitSlice;
      const MutexLock lock(mutex_);
      while (!is_woken_ && woken_.wait_until(mutex_, deadline)) continue;
      is_woken_ = false;
    }

    void wake() {
      const MutexLock lock(mutex_);
      is_woken_ = true;
      woken_.notify_one();
    }

   private:
    State& state_;
    Clock::time_point start_ = Clock::now();
    Mutex mutex_;
    CondVar woken_;
    bool is_woken_ GUARDED_BY(mutex_) = false;
  };

  bool is_held_here() const { return depth > 0 && holder == std::this_thread::get_id(); }
  bool is_reserved() const { return !line.empty() && Clock::now() >= reserved_from; }

  void wait_until_free() {
    // An exiting Python has frozen its other threads, perhaps in the middle of a call.
    if (Py_IsInitialized() == 0) return;
    Waiter waiter(*this);
    do {
      waiter.sleep();
      detail::ContextScope::current().check_cancelled();
    } while (depth > 0 || (is_reserved() && !waiter.is_first()));
  }

  int depth = 0;
  std::thread::id holder;
  std::list<Waiter*> line;
  Clock::time_point reserved_from;  ///< From then on, only the first in line may take the lock.
};

CallLock::CallLock() : state_(std::make_shared<State>()) {}

void CallLock::lock() {
  State& state = *state_;
  if (!state.is_held_here() && (state.depth > 0 || state.is_reserved())) state.wait_until_free();
  state.holder = std::this_thread::get_id();
  ++state.depth;
}

bool CallLock::try_lock() {
  State& state = *state_;
  if (state.depth > 0 && !state.is_held_here()) return false;
  state.holder = std::this_thread::get_id();
  ++state.depth;
  return true;
}

void CallLock::unlock() noexcept {
  if (--state_->depth > 0) return;
  for (State::Waiter* waiter : state_->line) waiter->wake();
}

void CallLock::forget_other_threads() {
  state_->line.clear();
  if (!state_->is_held_here()) state_->depth = 0;
}

}  // namespace feedline::python
