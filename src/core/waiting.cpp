#include "feedline/detail/waiting.h"

#include <atomic>

#include "core/clock.h"
#include "core/read_scope.h"
#include "feedline/detail/source_access.h"
#include "feedline/error.h"

namespace feedline::detail {
namespace {

std::atomic<void (*)()> interrupt_check = nullptr;

}  // namespace

void set_interrupt_check(void (*check)()) {
  interrupt_check = check;
}

void check_wait() {
  const std::stop_token& stop = read_terms().stop;
  if (stop.stop_requested()) throw StorageError("its read was cancelled");
  if (stop.stop_possible() || interrupt_check == nullptr) return;
  // Seldom, since it may have to wait for an interpreter's lock.
  thread_local Clock::time_point last_check;
  if (Clock::now() - last_check < kWaitSlice) return;
  last_check = Clock::now();
  interrupt_check.load()();
}

void count_lock_wait(std::chrono::nanoseconds waited) {
  read_terms().lock_wait += waited;
}

}  // namespace feedline::detail
