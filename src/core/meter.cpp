#include "core/meter.h"

#include <new>
#include <utility>

namespace feedline {

Meter::Meter(TimeTotals& totals) : totals_(totals) {
  running_ = this;
}

Meter::~Meter() {
  switch_to({});
  running_ = nullptr;
}

TimeKey Meter::switch_to(TimeKey next) noexcept {
  const Clock::time_point now = Clock::now();
  try {
    totals_[key_] += now - since_;
    since_ = now;
  } catch (const std::bad_alloc&) {
    // Destructors call this, so it must not throw. The time goes to the next key.
  }
  return std::exchange(key_, next);
}

}  // namespace feedline
