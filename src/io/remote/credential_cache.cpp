#include "io/remote/credential_cache.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "io/remote/forking.h"
#include "io/waiting.h"

namespace feedline {
namespace {

using WallClock = std::chrono::system_clock;

/// So that a provider that fails, or gives what is refused, is not asked by every read.
constexpr std::chrono::seconds kBetweenAsks(1);
constexpr std::chrono::minutes kRenewalMargin(5);

struct ProviderSlot {
  Mutex mutex;  // Taken under a ForkDelay.
  CredentialProvider provider GUARDED_BY(mutex);
};

ProviderSlot& provider_slot() {
  static auto* const slot = new ProviderSlot;  // Threads may outlive main.
  return *slot;
}

CredentialProvider current_provider() {
  const ForkDelay delay;
  ProviderSlot& slot = provider_slot();
  const MutexLock lock(slot.mutex);
  return slot.provider;
}

std::optional<Credentials> call_provider(const CredentialRequest& request) {
  const CredentialProvider provider = current_provider();
  std::optional<Credentials> given = provider ? provider(request) : std::nullopt;
  if (given && (given->key_id + given->token).find_first_of("\r\n") != std::string::npos) {
    throw StorageError("they have a line break in them");
  }
  return given;
}

}  // namespace

void set_credential_provider(CredentialProvider provider) {
  const ForkDelay delay;
  ProviderSlot& slot = provider_slot();
  const MutexLock lock(slot.mutex);
  slot.provider.swap(provider);
}

std::optional<Credentials> CredentialCache::obtain(const std::optional<Credentials>& refused,
                                                   const ReadContext& context) {
  const MutexLock lock(mutex_);
  while (is_asking_) {
    if (!refused && is_valid()) return credentials_;
    answered_.wait_until(mutex_, Clock::now() + kWaitSlice);
    const MutexUnlock unlock(mutex_);
    context.check_cancelled();
  }
  const bool is_news = refused && (!credentials_ || credentials_ == refused) &&
                       Clock::now() - last_refusal_ > kBetweenAsks;
  if (is_news || WallClock::now() >= renewal_) ask(refused);
  if (failure_.empty() || (is_valid() && credentials_ != refused)) return credentials_;
  throw StorageError(concat("no credentials for ", scheme_, ":// could be had: ", failure_));
}

void CredentialCache::ask(const std::optional<Credentials>& refused) {
  std::optional<Credentials> given;
  std::string failure;
  is_asking_ = true;
  try {
    const MutexUnlock unlock(mutex_);
    given = call_provider({scheme_, refused});
  } catch (const std::exception& error) {
    failure = error.what();
    if (failure.empty()) failure = "the provider failed";
  } catch (...) {  // Ctrl-C.
    is_asking_ = false;
    answered_.notify_all();
    throw;
  }
  is_asking_ = false;
  answered_.notify_all();
  // To go on anonymously would only hide that the renewal has failed.
  if (credentials_ && !given && failure.empty()) failure = "the provider no longer gives any";
  if (refused) last_refusal_ = Clock::now();
  failure_ = std::move(failure);
  const WallClock::time_point now = WallClock::now();
  renewal_ = now + kBetweenAsks;
  if (!failure_.empty()) return;
  credentials_ = std::move(given);
  if (!credentials_ || !credentials_->expiry) {
    renewal_ = WallClock::time_point::max();
    return;
  }
  const WallClock::time_point expiry = *credentials_->expiry;
  renewal_ = std::max(renewal_,
                      expiry - std::min<WallClock::duration>(kRenewalMargin, (expiry - now) / 2));
}

bool CredentialCache::is_valid() const {
  return credentials_ && (!credentials_->expiry || WallClock::now() < *credentials_->expiry);
}

}  // namespace feedline
