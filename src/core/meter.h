// Where a worker's time goes. Only a few samples are metered, so that it costs next to nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <utility>

#include "core/clock.h"

namespace feedline {

class Op;

enum class Activity : std::uint8_t { kRead, kDecode, kOp, kWrite };

struct Account {
  Activity activity = Activity::kWrite;
  const Op* op = nullptr;

  bool operator<(const Account& other) const {
    return activity != other.activity ? activity < other.activity : std::less()(op, other.op);
  }
};
using Ledger = std::map<Account, Clock::duration>;

/// While it lives, this thread's time is added to a ledger: to the account of the innermost Charge,
/// or else to kWrite.
class Meter {
 public:
  explicit Meter(Ledger& ledger);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  /// This thread's, or null.
  static Meter* running() { return running_; }
  Account account() const { return account_; }
  /// Returns the account that was being charged.
  Account switch_to(Account next) noexcept;

 private:
  friend class Unmetered;
  static inline thread_local Meter* running_ = nullptr;

  Ledger& ledger_;
  Account account_;
  Clock::time_point since_ = Clock::now();
};

/// Hides the running meter from ops that may not live as long as its ledger.
class Unmetered {
 public:
  Unmetered() = default;
  Unmetered(const Unmetered&) = delete;
  Unmetered& operator=(const Unmetered&) = delete;
  ~Unmetered() { Meter::running_ = hidden_; }

 private:
  Meter* hidden_ = std::exchange(Meter::running_, nullptr);
};

/// While it lives, this thread's time goes to one account. Without a Meter it does nothing.
class Charge {
 public:
  explicit Charge(Activity activity, const Op* op = nullptr) : Charge(Account{activity, op}) {}
  explicit Charge(Account account) : meter_(Meter::running()) {
    if (meter_ != nullptr) outer_ = meter_->switch_to(account);
  }
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  ~Charge() {
    if (meter_ != nullptr) meter_->switch_to(outer_);
  }

 private:
  Meter* meter_;
  Account outer_;
};

}  // namespace feedline
