#pragma once

#include <optional>
#include <string>

#include "core/clock.h"
#include "feedline/credentials.h"
#include "feedline/detail/mutex.h"
#include "feedline/read_context.h"

namespace feedline {

/// Keeps what the credential provider gave for one scheme, and renews it before it expires. One
/// thread asks at a time, while the others go on with the old credentials if those are still valid.
/// Thread-safe. Its methods throw StorageError if the provider fails.
class CredentialCache {
 public:
  explicit CredentialCache(std::string scheme) : scheme_(std::move(scheme)) {}

  std::optional<Credentials> get(const ReadContext& context) { return obtain({}, context); }
  /// As get(), but asks again unless that has been done since `refused` were given out.
  std::optional<Credentials> renew(const Credentials& refused, const ReadContext& context) {
    return obtain(refused, context);
  }

 private:
  std::optional<Credentials> obtain(const std::optional<Credentials>& refused,
                                    const ReadContext& context);
  void ask(const std::optional<Credentials>& refused) REQUIRES(mutex_);
  bool is_valid() const REQUIRES(mutex_);

  const std::string scheme_;
  Mutex mutex_;
  CondVar answered_;
  bool is_asking_ GUARDED_BY(mutex_) = false;
  std::optional<Credentials> credentials_ GUARDED_BY(mutex_);
  std::string failure_ GUARDED_BY(mutex_);
  // By the wall clock, since the steady one stops while a machine sleeps.
  std::chrono::system_clock::time_point renewal_ GUARDED_BY(mutex_) = {};
  Clock::time_point last_refusal_ GUARDED_BY(mutex_) = {};
};

}  // namespace feedline
