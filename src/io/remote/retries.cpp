#include "io/remote/retries.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "io/waiting.h"

namespace feedline {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kFirstPause(10);
constexpr milliseconds kLongestPause(1000);
/// Long enough for any queue of reads to fail.
constexpr milliseconds kOutageLife(2000);
/// The first try may be silent for this share of the time-out, and each later one twice as long.
constexpr int kFirstSilenceDivisor = 6;

/// From half of it to all of it, so that reads which failed together do not return together.
Clock::duration with_jitter(Clock::duration pause) {
  constexpr int kSteps = 251;
  return pause / 2 + pause / 2 * (Clock::now().time_since_epoch().count() % kSteps) / kSteps;
}

}  // namespace

std::atomic<Clock::time_point>& OutageWatch::last_answer(const std::string& server) {
  return last_answers_[std::hash<std::string>()(server) % last_answers_.size()];
}

void OutageWatch::note_answer(const std::string& server) {
  last_answer(server) = Clock::now();
}

void OutageWatch::note_time_out(const std::string& server, Clock::time_point since,
                                const std::string& cause, const std::stop_token& stop) {
  const Clock::time_point now = Clock::now();
  // Answers from the first half of the wait may have been sent before the server failed.
  if (!stop.stop_possible() || last_answer(server).load() > since + (now - since) / 2) return;
  const MutexLock lock(mutex_);
  outage_ = {server, stop, cause};
  outage_end_ = now + kOutageLife;
}

void OutageWatch::check(const std::string& server, const ReadContext& context) {
  if (Clock::now() > outage_end_.load()) return;
  const MutexLock lock(mutex_);
  if (outage_.server == server && outage_.among == context.stop_token()) {
    throw StorageError(outage_.cause);
  }
}

RetryTimer::RetryTimer(std::string server, Clock::duration timeout, OutageWatch& watch,
                       const ReadContext& context)
    : server_(std::move(server)),
      timeout_(timeout),
      watch_(watch),
      context_(context),
      pause_(kFirstPause),
      silence_allowed_(timeout / kFirstSilenceDivisor),
      last_progress_(Clock::now()) {}

void RetryTimer::start_try() {
  received_ = 0;
  check();
  last_activity_ = Clock::now();
}

bool RetryTimer::keep_waiting(std::int64_t received) {
  const Clock::time_point now = Clock::now();
  if (std::exchange(received_, received) < received) last_activity_ = now;
  if (received > most_received_) {
    most_received_ = received;
    last_progress_ = now;
  }
  check();
  if (now - last_activity_ < silence_allowed_) return true;
  silence_allowed_ *= 2;
  return false;
}

void RetryTimer::back_off(const std::string& fault, std::optional<std::int64_t> asked_seconds) {
  constexpr std::int64_t kDay = 86'400;
  fault_ = fault;
  received_ = 0;
  const Clock::duration asked = std::chrono::seconds(std::min(asked_seconds.value_or(0), kDay));
  if (asked.count() > 0) fault_ += concat(", and asked for a pause of ", seconds(asked), " s");
  pause_for(asked + with_jitter(pause_), context_, [this] { check(); });
  pause_ = std::min<Clock::duration>({2 * pause_, kLongestPause, timeout_ / 4});
}

void RetryTimer::hold(bool is_paused) {
  // The Hub's quotas are for five minutes, and other ranks may use up the next ones.
  constexpr std::chrono::minutes kLongestPaused(20);
  const Clock::time_point now = Clock::now();
  const Clock::duration held = now - std::exchange(last_activity_, now);
  if (is_paused) paused_ += held;
  if (is_paused ? paused_ < kLongestPaused : watch_.has_answered_since(server_, last_progress_)) {
    last_progress_ += held;
  }
  check();
}

void RetryTimer::check() {
  context_.check_cancelled();
  watch_.check(server_, context_);
  // Early by the time between two checks, so that the error is there within the time-out.
  const Clock::duration margin = std::min<Clock::duration>(2 * kWaitSlice, timeout_ / 8);
  // A try that is catching up with an earlier one may go on.
  const Clock::time_point since = received_ > 0 ? last_activity_ : last_progress_;
  if (Clock::now() - since < timeout_ - margin) return;
  const std::string cause =
      concat(server_, " has failed for ", seconds(timeout_), " s: ", fault_,
             ". To wait longer, pass timeout= to the source, or set FEEDLINE_REMOTE_TIMEOUT.");
  watch_.note_time_out(server_, since, cause, context_.stop_token());
  throw StorageError(cause);
}

}  // namespace feedline
