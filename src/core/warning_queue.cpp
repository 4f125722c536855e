#include "core/warning_queue.h"

#include <algorithm>
#include <utility>

#include "core/text.h"

namespace feedline {
namespace {

thread_local WarningQueue* queue_of_this_thread = nullptr;

}  // namespace

void WarningQueue::add(const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (messages_.size() > kMostMessages || std::ranges::count(messages_, message) > 0) return;
  messages_.push_back(messages_.size() < kMostMessages
                          ? message
                          : concat("loading has given ", kMostMessages,
                                   " different warnings, so further ones are left out"));
  ++added_;
}

void WarningQueue::issue() {
  while (has_pending()) {
    std::unique_lock lock(mutex_);
    if (!has_pending()) return;
    const std::string message = messages_[issued_];
    ++issued_;
    lock.unlock();
    warn(message);
  }
}

WarningScope::WarningScope(WarningQueue& queue)
    : outer_(std::exchange(queue_of_this_thread, &queue)) {}

WarningScope::~WarningScope() {
  queue_of_this_thread = outer_;
}

WarningQueue* WarningScope::queue() {
  return queue_of_this_thread;
}

}  // namespace feedline
