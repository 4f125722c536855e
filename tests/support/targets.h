#pragma once

// First, since it says which targets exist.
#include "kernels/simd.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstdint>
#include <functional>
#include <vector>

namespace feedline::test {

/// Runs `check` with the kernels of each instruction set that this CPU has, down to plain C++.
inline void on_each_target(const std::function<void()>& check) {
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  ASSERT_FALSE(targets.empty());
  for (const std::int64_t target : targets) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace feedline::test
