#include "io/remote/credential_cache.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/text.h"
#include "core/threads.h"
#include "feedline/error.h"
#include "io/remote/forking.h"
#include "io/waiting.h"

namespace feedline {
namespace {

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

std::optional<Credentials> call_provider(const CredentialProvider& provider,
                                         const CredentialRequest& request) {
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
  for (bool has_asked = false;;) {
    close_question();
    if (!question_) {
      if (has_asked || !should_ask(refused)) break;
      ask(refused);
      has_asked = true;
    }
    if (!refused && is_valid()) return credentials_;
    const std::shared_future<Answer> answer = question_->answer;
    const MutexUnlock unlock(mutex_);
    answer.wait_for(kWaitSlice);
    context.check_cancelled();
  }
  if (failure_.empty() || (is_valid() && credentials_ != refused)) return credentials_;
  throw StorageError(concat("no credentials for ", scheme_, ":// could be had: ", failure_));
}

bool CredentialCache::should_ask(const std::optional<Credentials>& refused) const {
  const bool is_news = refused && (!credentials_ || credentials_ == refused) &&
                       Clock::now() - last_refusal_ > kBetweenAsks;
  return is_news || WallClock::now() >= renewal_;
}

void CredentialCache::ask(const std::optional<Credentials>& refused) {
  const auto promise = std::make_shared<std::promise<Answer>>();
  Question question = {promise->get_future(), Clock::now() + timeout_, refused.has_value()};
  const CredentialRequest request = {scheme_, refused};
  start_thread("feedline-keys", [promise, request, provider = current_provider()] {
    Answer answer;
    try {
      answer.given = call_provider(provider, request);
    } catch (const std::exception& error) {
      answer.failure = error.what();
      if (answer.failure.empty()) answer.failure = "the provider failed";
    } catch (...) {
      answer.failure = "the provider failed";
    }
    answer.time = WallClock::now();
    promise->set_value(std::move(answer));
  }).detach();
  question_ = std::move(question);
}

void CredentialCache::close_question() {
  if (!question_) return;
  const Question& question = *question_;
  const Clock::duration overdue = Clock::now() - question.deadline;
  if (question.answer.wait_for(Clock::duration()) == std::future_status::ready) {
    accept(question.answer.get());
  } else if (overdue >= Clock::duration()) {
    accept({std::nullopt,
            concat("the provider has given no answer for ", seconds(timeout_),
                   " s. To wait longer, pass timeout= to the source, or set "
                   "FEEDLINE_REMOTE_TIMEOUT."),
            WallClock::now() - overdue});
  } else {
    return;
  }
  if (question.follows_refusal) last_refusal_ = Clock::now();
  question_.reset();
}

/// It may have come long ago, if there was no read since.
void CredentialCache::accept(Answer answer) {
  failure_ = std::move(answer.failure);
  // To go on anonymously would only hide that the renewal has failed.
  if (credentials_ && !answer.given && failure_.empty()) {
    failure_ = "the provider no longer gives any";
  }
  renewal_ = answer.time + kBetweenAsks;
  if (!failure_.empty()) return;
  credentials_ = std::move(answer.given);
  if (!credentials_ || !credentials_->expiry) {
    renewal_ = WallClock::time_point::max();
    return;
  }
  const WallClock::time_point expiry = *credentials_->expiry;
  const auto margin = std::min<WallClock::duration>(kRenewalMargin, (expiry - answer.time) / 2);
  renewal_ = std::max(renewal_, expiry - margin);
}

bool CredentialCache::is_valid() const {
  return credentials_ && (!credentials_->expiry || WallClock::now() < *credentials_->expiry);
}

}  // namespace feedline
