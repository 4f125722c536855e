#include "core/warning_queue.h"

#include <algorithm>
#include <iostream>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

struct Warnings {
  Mutex mutex;
  WarningHandler handler GUARDED_BY(mutex);
};

Warnings& warnings() {
  static auto* const instance = new Warnings;  // Never destroyed: threads may outlive main.
  return *instance;
}

}  // namespace

WarningHandler set_warning_handler(WarningHandler handler) {
  Warnings& state = warnings();
  const MutexLock lock(state.mutex);
  return std::exchange(state.handler, std::move(handler));
}

void call_warning_handler(const std::string& message) {
  Warnings& state = warnings();
  MutexLock lock(state.mutex);
  const WarningHandler handler = state.handler;
  lock.unlock();
  if (handler) {
    handler(message);
  } else {
    std::cerr << "feedline: warning: " + message + "\n";
  }
}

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
