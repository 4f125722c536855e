#include "io/remote/throttle.h"

#include <algorithm>

#include "io/waiting.h"

namespace feedline {
namespace {

constexpr double kLowestLimit = 2;
constexpr double kRisePerAnswer = 0.05;
/// A limit is lifted once the server has not complained for so long.
constexpr std::chrono::seconds kLimitLife(10);

}  // namespace

Throttle::Permit::Permit(Throttle& throttle, const std::string& server,
                         const std::function<void(bool)>& waiting)
    : throttle_(throttle) {
  const MutexLock lock(throttle.mutex_);
  while (true) {
    server_ = throttle.servers_.try_emplace(server).first;
    Server& state = server_->second;
    const Clock::time_point now = Clock::now();
    const bool is_paused = now < state.paused_until;
    if (!is_paused && (now >= state.limited_until || state.in_flight + 1 <= state.limit)) {
      ++state.in_flight;
      return;
    }
    throttle.released_.wait_until(throttle.mutex_, now + kWaitSlice);
    const MutexUnlock unlock(throttle.mutex_);
    waiting(is_paused);
  }
}

Throttle::Permit::~Permit() {
  const MutexLock lock(throttle_.mutex_);
  Server& state = server_->second;
  const Clock::time_point now = Clock::now();
  if (is_overloaded_) {
    const double before = now < state.limited_until ? state.limit : state.in_flight;
    state.limit = std::max(kLowestLimit, before - 1);
    state.limited_until = now + kLimitLife;
  } else if (state.in_flight + 1 > state.limit) {  // A limit that is not reached is not tested.
    state.limit += kRisePerAnswer;
  }
  state.paused_until = std::max(state.paused_until, paused_until_);
  if (--state.in_flight == 0 && now >= std::max(state.limited_until, state.paused_until)) {
    throttle_.servers_.erase(server_);
  }
  throttle_.released_.notify_one();
}

}  // namespace feedline
