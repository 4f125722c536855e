#include "feedline/sources/mixture.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cpp/batches.h"
#include "cpp/sampling_model.h"
#include "cpp/sources.h"
#include "sampling/mixture_sampler.h"

namespace feedline::test {
namespace {

/// The indices of the first epochs, one after another.
Indices run_of(const IndexSampler& sampler, std::int64_t samples, int epochs) {
  Indices run;
  for (int epoch = 0; epoch < epochs; ++epoch) {
    const IndexSampler::Order order =
        sampler.order({.samples = samples, .seed = 5, .epoch = epoch});
    for (std::int64_t at = 0; at < sampler.epoch_size(samples); ++at) run.push_back(order(at));
  }
  return run;
}

void expect_shares_in_every_prefix(const std::vector<double>& weights) {
  // Each source has one sample, so an index is its source's number.
  const MixtureSampler sampler(Indices(weights.size(), 1), weights, 97, true);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<double> counts(weights.size());
  double rows = 0;
  double worst = 0;
  for (const std::int64_t source : run_of(sampler, std::ssize(weights), 20)) {
    ASSERT_GT(weights[source], 0);
    ++counts[source];
    ++rows;
    for (std::size_t at = 0; at < weights.size(); ++at) {
      worst = std::max(worst, std::abs(counts[at] - rows * (weights[at] / total)));
    }
  }
  EXPECT_LT(worst, 1.7) << testing::PrintToString(weights);
}

TEST(MixtureSampler, KeepsEveryShareInEveryPrefix) {
  std::vector<double> one_heavy(51, 0.01);
  one_heavy[20] = 0.5;
  expect_shares_in_every_prefix(one_heavy);
  expect_shares_in_every_prefix({1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89});
  expect_shares_in_every_prefix({1e300, 3e300, 1e-300, 0});
  expect_shares_in_every_prefix({5e-324, 1e-323});
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Rng rng(seed);
    std::vector<double> weights = {1};
    while (rng.chance(0.9)) weights.push_back(rng.chance(0.1) ? 0 : std::exp(2 * rng.normal()));
    expect_shares_in_every_prefix(weights);
  }
}

TEST(MixtureSampler, RunsWholeAndDifferentPassesAcrossEpochs) {
  const MixtureSampler sampler(Indices{11, 30}, std::array{2.0, 1.0}, 17, true);
  std::array<Indices, 2> of_source;
  for (const std::int64_t index : run_of(sampler, 41, 20)) of_source[index >= 11].push_back(index);
  for (const Indices& samples : {counting(0, 11), counting(11, 41)}) {
    const Indices& run = of_source[samples[0] == 11];
    Indices before = samples;
    ASSERT_GE(run.size(), 3 * samples.size());
    for (auto first = run.begin(); run.end() - first >= std::ssize(samples);
         first += samples.size()) {
      const Indices pass(first, first + std::ssize(samples));
      EXPECT_TRUE(std::ranges::is_permutation(pass, samples));
      EXPECT_NE(std::exchange(before, pass), pass);
    }
  }
}

TEST(MixtureSampler, ResumesAtEveryStepAtAnyWorldSize) {
  const MixtureSampler sampler(Indices{5, 9, 2}, std::array{0.3, 0.5, 0.2}, 43, true);
  SamplerContext context = {.samples = 16, .batch_size = 2, .ranks = {0, 3}, .seed = 1, .epoch = 2};
  const auto steps = steps_of(sampler, context);
  for (std::size_t done = 1; done <= steps.size(); ++done) {
    for (const int world_size : {1, 2, 5}) {
      context.ranks.world_size = world_size;
      EXPECT_EQ(draws_in(steps_of(sampler, context, steps[done - 1][0].checkpoint)),
                draws_in(std::span(steps).subspan(done)));
    }
  }
}

TEST(Mixture, GivesALoaderItsOrderAndEachRowsSource) {
  const Mixture mixture({numbers(3), numbers(50)}, {.weights = {3, 1}, .length = 40});
  Loader loader(mixture, {}, {.batch_size = 8});
  EXPECT_EQ(loader.size(), 5);
  for (const Batch& batch : loader.epoch()) {
    const Indices sources = values_of<std::int64_t>(batch["source"]);
    const Indices labels = values_of<std::int64_t>(batch["label"]);
    EXPECT_EQ(std::ranges::count(sources, 0), 6);
    for (int row = 0; row < 8; ++row)
      EXPECT_EQ(batch.indices()[row], 3 * sources[row] + labels[row]);
  }
}

}  // namespace
}  // namespace feedline::test
