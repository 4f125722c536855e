#include "core/warning_queue.h"

#include <algorithm>

#include "core/text.h"

namespace feedline {

void WarningQueue::add(const std::string& message) {
  const MutexLock lock(mutex_);
  if (messages_.size() > kMostMessages || std::ranges::count(messages_, message) > 0) return;
  messages_.push_back(messages_.size() < kMostMessages
                          ? message
                          : concat("loading has given ", kMostMessages,
                                   " different warnings, so further ones are left out"));
  ++added_;
}

void WarningQueue::issue() {
  while (has_pending()) {
    MutexLock lock(mutex_);
    if (!has_pending()) return;
    const std::string message = messages_[issued_];
    ++issued_;
    lock.unlock();
    warn(message);
  }
}

}  // namespace feedline
