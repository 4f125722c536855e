#include "device/framework.h"

#include <atomic>

namespace feedline {
namespace {

std::atomic<const detail::Framework*>& installed_framework() {
  static std::atomic<const detail::Framework*> framework = nullptr;
  return framework;
}

}  // namespace

void detail::set_framework(const Framework* framework) noexcept {
  installed_framework() = framework;
}

detail::FrameworkState framework_state() {
  const detail::Framework* framework = installed_framework();
  return framework != nullptr ? framework->state() : detail::FrameworkState{};
}

bool release_framework_cache() {
  const detail::Framework* framework = installed_framework();
  if (framework != nullptr) framework->release_cache();
  return framework != nullptr;
}

}  // namespace feedline
