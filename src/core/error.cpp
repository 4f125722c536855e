#include "feedline/error.h"

#include <iostream>
#include <mutex>
#include <utility>

#include "core/text.h"
#include "core/warning_queue.h"

namespace feedline {
namespace {

std::string name_sample(const std::string& name, std::int64_t index) {
  if (index < 0) return name.empty() ? "" : name + ": ";
  return name.empty() ? concat("sample ", index, ": ") : concat(name, " (sample ", index, "): ");
}

struct Warnings {
  std::mutex mutex;
  WarningHandler handler;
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
  const std::lock_guard lock(warnings().mutex);
  return std::exchange(warnings().handler, std::move(handler));
}

void warn(const std::string& message) {
  if (WarningQueue* queue = WarningScope::queue()) return queue->add(message);
  std::unique_lock lock(warnings().mutex);
  const WarningHandler handler = warnings().handler;
  lock.unlock();
  if (handler) {
    handler(message);
  } else {
    std::cerr << "feedline: warning: " + message + "\n";
  }
}

}  // namespace feedline
