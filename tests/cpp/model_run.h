// The model test: loaders take random steps, and each result is held against a Model's.
#pragma once

#include <functional>
#include <vector>

#include "feedline/feedline.h"

namespace feedline::test {

/// Runs the seeds from 1 to `seeds`, or those that FEEDLINE_MODEL_SEEDS gives as FIRST-LAST, up to
/// the first that fails. A seed decides every step, but not how the threads interleave.
///
/// Each loader is made for one of `devices`. `use` is called with every batch that arrives.
void run_against_model(int seeds, const std::vector<DeviceChoice>& devices,
                       const std::function<void(const Batch&)>& use = {});

}  // namespace feedline::test
