#include "core/meter.h"

#include <new>
#include <utility>

namespace feedline {

Meter::Meter(Ledger& ledger) : ledger_(ledger) {
  running_ = this;
}

Meter::~Meter() {
  switch_to({});
  running_ = nullptr;
}

Account Meter::switch_to(Account next) noexcept {
  const Clock::time_point now = Clock::now();
  try {
    ledger_[account_] += now - since_;
    since_ = now;
  } catch (const std::bad_alloc&) {
    // Destructors call this, so it must not throw. The time goes to the next account.
  }
  return std::exchange(account_, next);
}

}  // namespace feedline
