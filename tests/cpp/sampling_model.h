// Runs a sampler on every rank, without a loader, for tests of the properties that all must have.
#pragma once

#include <gtest/gtest.h>

#include <utility>
#include <vector>

#include "feedline/sampler.h"

namespace feedline::test {

/// For each step from `from` to the end of the epoch, every rank's plan.
inline std::vector<std::vector<BatchPlan>> steps_of(const Sampler& sampler, SamplerContext context,
                                                    const Checkpoint& from = {}) {
  std::vector<std::vector<BatchPlan>> steps;
  for (int rank = 0; rank < context.ranks.world_size; ++rank) {
    context.ranks.rank = rank;
    const Sampler::Batches batches = sampler.begin(context, from);
    std::size_t count = 0;
    while (std::optional<BatchPlan> plan = batches()) {
      if (rank == 0) steps.emplace_back();
      steps.at(count++).push_back(std::move(*plan));
    }
    EXPECT_EQ(count, steps.size()) << "rank " << rank;
  }
  return steps;
}

/// The index and the key of each valid row, in order.
inline std::vector<std::pair<std::int64_t, std::uint64_t>> draws_in(
    std::span<const std::vector<BatchPlan>> steps) {
  std::vector<std::pair<std::int64_t, std::uint64_t>> draws;
  for (const std::vector<BatchPlan>& step : steps) {
    for (const BatchPlan& plan : step) {
      for (std::size_t row = 0; row < plan.indices.size(); ++row) {
        if (plan.valid[row] != 0) draws.emplace_back(plan.indices[row], plan.keys[row]);
      }
    }
  }
  return draws;
}

}  // namespace feedline::test
