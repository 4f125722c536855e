#pragma once

#include <future>
#include <optional>
#include <string>

#include "core/clock.h"
#include "feedline/credentials.h"
#include "feedline/detail/mutex.h"
#include "feedline/read_context.h"

namespace feedline {

/// Keeps what the credential provider gave for one scheme, and renews it before it expires. The
/// provider runs on a thread of its own, which is left behind if it hangs. Reads go on meanwhile
/// with the old credentials if those are still valid. Thread-safe. Its methods throw StorageError
/// if the provider fails, or gives no answer within `timeout`.
class CredentialCache {
 public:
  CredentialCache(std::string scheme, Clock::duration timeout)
      : scheme_(std::move(scheme)), timeout_(timeout) {}

  std::optional<Credentials> get(const ReadContext& context) { return obtain({}, context); }
  /// As get(), but asks again unless that has been done since `refused` were given out.
  std::optional<Credentials> renew(const Credentials& refused, const ReadContext& context) {
    return obtain(refused, context);
  }

 private:
  /// For expiries, since the steady clock stops while a machine sleeps.
  using WallClock = std::chrono::system_clock;

  struct Answer {
    std::optional<Credentials> given;
    std::string failure;
    WallClock::time_point time;
  };
  struct Question {
    std::shared_future<Answer> answer;
    Clock::time_point deadline;
    bool follows_refusal;
  };

  std::optional<Credentials> obtain(const std::optional<Credentials>& refused,
                                    const ReadContext& context);
  bool should_ask(const std::optional<Credentials>& refused) const REQUIRES(mutex_);
  void ask(const std::optional<Credentials>& refused) REQUIRES(mutex_);
  /// Ends the question if it has been answered, or its time is up.
  void close_question() REQUIRES(mutex_);
  void accept(Answer answer) REQUIRES(mutex_);
  bool is_valid() const REQUIRES(mutex_);

  const std::string scheme_;
  const Clock::duration timeout_;
  Mutex mutex_;
  std::optional<Question> question_ GUARDED_BY(mutex_);
  std::optional<Credentials> credentials_ GUARDED_BY(mutex_);
  std::string failure_ GUARDED_BY(mutex_);
  WallClock::time_point renewal_ GUARDED_BY(mutex_) = {};
  Clock::time_point last_refusal_ GUARDED_BY(mutex_) = {};
};

}  // namespace feedline
