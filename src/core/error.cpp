#include "feedline/error.h"

#include <iostream>
#include <utility>

#include "core/text.h"
#include "core/warning_queue.h"
#include "feedline/detail/mutex.h"

namespace feedline {
namespace {

std::string name_sample(const std::string& name, std::int64_t index) {
  if (index < 0) return name.empty() ? "" : name + ": ";
  return name.empty() ? concat("sample ", index, ": ") : concat(name, " (sample ", index, "): ");
}

struct Warnings {
  Mutex mutex;
  WarningHandler handler GUARDED_BY(mutex);
};

Warnings& warnings() {
  static auto* const instance = new Warnings;  // Never destroyed: threads may outlive main.
  return *instance;
}

}  // namespace

DataError::DataError(const std::string& cause)
    : Error(cause), details_(std::make_shared<Details>(Details{"", -1, cause})) {}

DataError::DataError(const std::string& name, std::int64_t index, const std::string& cause)
    : Error(name_sample(name, index) + cause),
      details_(std::make_shared<Details>(Details{name, index, cause})) {}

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

}  // namespace feedline
