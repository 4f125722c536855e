#include "feedline/read_context.h"

#include <atomic>
#include <utility>

#include "core/clock.h"
#include "core/text.h"
#include "core/warning_queue.h"
#include "feedline/detail/waiting.h"
#include "feedline/error.h"

namespace feedline {
namespace {

std::atomic<void (*)()> interrupt_check = nullptr;
constinit thread_local ReadContext lent_context;

}  // namespace

void ReadContext::check_cancelled() const {
  if (stop_ != nullptr && stop_->stop_requested()) throw StorageError("its read was cancelled");
  if (stop_ != nullptr || interrupt_check == nullptr) return;
  // The check may have to wait for an interpreter's lock, so it is made seldom.
  thread_local Clock::time_point last_check;
  if (Clock::now() - last_check < detail::kWaitSlice) return;
  last_check = Clock::now();
  interrupt_check.load()();
}

void ReadContext::warn(const std::string& message) const {
  warnings_ != nullptr ? warnings_->add(message) : call_warning_handler(message);
}

void ReadContext::count(const ReadCounters& more) const {
  if (counters_ == nullptr) return;
  counters_->from_network += more.from_network;
  counters_->from_disk_cache += more.from_disk_cache;
  counters_->lock_wait += more.lock_wait;
}

void warn(const std::string& message) {
  lent_context.warn(message);
}

namespace detail {

ContextScope::ContextScope(const ReadContext& context)
    : outer_(std::exchange(lent_context, context.waiting())) {}

ContextScope::~ContextScope() {
  lent_context = outer_;
}

ReadContext ContextScope::current() {
  return lent_context;
}

void set_interrupt_check(void (*check)()) {
  interrupt_check = check;
}

}  // namespace detail
}  // namespace feedline
