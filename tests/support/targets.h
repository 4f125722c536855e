#pragma once

// First, since it says which targets exist.
#include "kernels/simd.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstdint>
#include <functional>
#include <vector>

namespace feedline::test {

/// The instruction sets that this CPU has and some kernel is compiled for, down to plain C++.
inline std::vector<std::int64_t> every_target() {
  std::vector<std::int64_t> targets;
  for (std::int64_t rest = hwy::SupportedTargets() & (HWY_TARGETS | HWY_AVX3); rest != 0;
       rest &= rest - 1) {
    targets.push_back(rest & -rest);
  }
  return targets;
}

/// Chooses the kernels that a CPU with nothing better than `target` would run. Zero undoes it.
inline void limit_target(std::int64_t target) {
  hwy::SetSupportedTargetsForTest(0);
  if (target != 0) hwy::SetSupportedTargetsForTest(hwy::SupportedTargets() & -target);
}

/// Runs `check` with the kernels of each of every_target().
inline void on_each_target(const std::function<void()>& check) {
  const std::vector<std::int64_t> targets = every_target();
  ASSERT_FALSE(targets.empty());
  for (const std::int64_t target : targets) {
    SCOPED_TRACE(hwy::TargetName(target));
    limit_target(target);
    check();
  }
  limit_target(0);
}

}  // namespace feedline::test
