// Which samples a rank takes and when: all that needs no loader.
#include "feedline/detail/schedule.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "core/arithmetic.h"
#include "core/text.h"
#include "cpp/batches.h"
#include "cpp/sources.h"
#include "sampling/permutation.h"
#include "sampling/ranks.h"
#include "support/environment.h"
#include "support/throws.h"

namespace feedline::test {
namespace {

using detail::Position;
using detail::Schedule;
using detail::Step;
using detail::StepStream;
using testing::ElementsAre;
using testing::HasSubstr;

Schedule schedule_of(std::int64_t samples, const LoaderOptions& options) {
  return {nullptr, samples, 99, options};
}

BatchPlan plan_at(const Schedule& schedule, const Position& at) {
  return schedule.stream(at).next_in_any_epoch().plan;
}

Indices permuted(std::int64_t size, std::uint64_t key) {
  const Permutation permutation(size, key);
  Indices values = counting(0, size);
  for (std::int64_t& value : values) value = permutation(value);
  return values;
}

/// How many standard deviations Pearson's statistic is from what equally likely cells give.
double unevenness(const Indices& cells, std::int64_t possible) {
  std::map<std::int64_t, double> counts;
  for (const std::int64_t cell : cells) ++counts[cell];
  const double draws = cells.size();
  double statistic = -draws;
  for (const auto& [cell, count] : counts) statistic += count * count * possible / draws;
  return std::abs(statistic - (possible - 1)) / std::sqrt(2.0 * (possible - 1));
}

TEST(Permutation, IsABijectionAtLengthsAroundPowersOfTwo) {
  for (std::int64_t power = 2; power <= 1 << 16; power *= 2) {
    for (const std::int64_t size : {power - 1, power, power + 1}) {
      Indices values = permuted(size, size);
      std::sort(values.begin(), values.end());
      ASSERT_EQ(values, counting(0, size)) << size;
    }
  }
}

TEST(Permutation, SpreadsOverAHugeRange) {
  for (const std::int64_t size : {(1L << 32) + 1, std::numeric_limits<std::int64_t>::max()}) {
    const Permutation permutation(size, 1);
    Indices tenths;
    for (const std::int64_t back : counting(1, 2000)) {
      const std::int64_t value = permutation(size - back);
      ASSERT_TRUE(value >= 0 && value < size);
      tenths.push_back(value / (size / 10 + 1));
    }
    EXPECT_LT(unevenness(tenths, 10), 4);
  }
}

TEST(Permutation, MakesEveryOrderOfATinySetEquallyLikely) {
  Indices orders;
  for (int key = 0; key < 4800; ++key) {
    const Indices values = permuted(4, key);
    orders.push_back(values[0] * 16 + values[1] * 4 + values[2]);
  }
  EXPECT_LT(unevenness(orders, 24), 4);
}

TEST(Permutation, MakesAValueIndependentOfItsPositionItsNeighbourAndTheLastEpoch) {
  for (const std::int64_t size : {4096, 4097, 50000}) {
    const Indices values = permuted(size, 1);
    const Indices next_epoch = permuted(size, 2);
    const auto cell = [&](std::int64_t a, std::int64_t b) {
      return a * 16 / size * 16 + b * 16 / size;
    };
    std::array<Indices, 4> pairs;
    for (std::int64_t at = 1; at < size; ++at) {
      pairs[0].push_back(cell(values[at], at));
      pairs[1].push_back(cell(values[at], values[at - 1]));
      pairs[2].push_back(cell(values[at], next_epoch[at]));
      pairs[3].push_back(values[at] % 16 * 16 + at % 16);
    }
    for (const Indices& cells : pairs) EXPECT_LT(unevenness(cells, 256), 5) << size;
  }
}

// Saved runs replay only while these hold. Changing one needs a new format version of the state.
TEST(Golden, Generator) {
  EXPECT_EQ(scramble(0x9e3779b97f4a7c15U), 0xe220a8397b1dcdafU);  // SplitMix64's first from 0.
  Rng rng(7);
  EXPECT_EQ(rng.bits(), 0xb8b4c2977eabce45U);
  EXPECT_EQ(rng.uniform(), 0.6497043364684557);
  EXPECT_EQ(rng.integer(-1000, 1000), 99);
}

TEST(Golden, Order) {
  const BatchPlan plan =
      plan_at(schedule_of(1281167, {.batch_size = 4, .shuffle = true, .seed = 7}), {3, {512}});
  EXPECT_THAT(plan.indices, ElementsAre(896008, 175319, 580947, 1230358));
  EXPECT_EQ(plan.keys[0], 0x4472d2555825fdc3U);
  EXPECT_EQ(permuted(10, 7), (Indices{8, 0, 6, 7, 3, 5, 4, 2, 1, 9}));
}

TEST(Rng, DrawsEvenlyAndWithinItsBounds) {
  Rng rng(1);
  std::array<Indices, 2> draws;
  int hits = 0;
  for (int draw = 0; draw < 7000; ++draw) {
    draws[0].push_back(rng.integer(-3, 3));
    draws[1].push_back(static_cast<std::int64_t>(std::floor(rng.uniform(-3, 4))));
    hits += rng.chance(0.25) ? 1 : 0;
    ASSERT_TRUE(rng.chance(1) && !rng.chance(0));
  }
  for (const Indices& values : draws) {
    EXPECT_THAT(std::set(values.begin(), values.end()), ElementsAre(-3, -2, -1, 0, 1, 2, 3));
    EXPECT_LT(unevenness(values, 7), 4);
  }
  EXPECT_NEAR(hits, 1750, 150);
}

TEST(Order, GivesEachSeedEpochAndPositionItsOwnKey) {
  std::set<std::uint64_t> keys;
  std::set<Indices> orders;
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    for (int epoch = 0; epoch < 5; ++epoch) {
      const BatchPlan plan =
          plan_at(schedule_of(20, {.batch_size = 20, .shuffle = true, .seed = seed}), {epoch});
      keys.insert(plan.keys.begin(), plan.keys.end());
      orders.insert(plan.indices);
    }
  }
  EXPECT_EQ(keys.size(), 5 * 5 * 20);
  EXPECT_EQ(orders.size(), 5 * 5);
}

/// One rank of two's epoch, with a bar after each batch and invalid rows in brackets.
std::string share_of(int rank, std::int64_t samples, const char* last_batch) {
  StepStream steps =
      schedule_of(samples,
                  {.batch_size = 3, .last_batch = last_batch, .rank = rank, .world_size = 2})
          .stream({});
  std::string text;
  while (const std::optional<Step> step = steps.next()) {
    const BatchPlan& plan = step->plan;
    for (std::size_t row = 0; row < plan.indices.size(); ++row) {
      const std::string index = std::to_string(plan.indices[row]);
      text += plan.valid[row] != 0 ? index : "(" + index + ")";
    }
    text += "|";
  }
  return text;
}

TEST(Order, EndsAnEpochAsLastBatchSays) {
  EXPECT_EQ(share_of(0, 9, "short"), "012|67|");
  EXPECT_EQ(share_of(1, 9, "short"), "345|8|");
  EXPECT_EQ(share_of(0, 9, "pad"), "012|678|");
  EXPECT_EQ(share_of(1, 9, "pad"), "345|(0)(1)(2)|");
  EXPECT_EQ(share_of(0, 9, "drop"), "012|");
  EXPECT_EQ(share_of(1, 9, "drop"), "345|");
  EXPECT_EQ(share_of(1, 6, "pad"), "345|");
  EXPECT_EQ(share_of(1, 1, "short"), "(0)|");
}

TEST(Order, EvensOutTheLastTwoStepsIfTheLastWouldNotGoRound) {
  EXPECT_EQ(share_of(0, 7, "short"), "01|45|");
  EXPECT_EQ(share_of(1, 7, "short"), "23|6|");
}

TEST(Order, GivesFillersOnlyToRanksThatCannotHaveARealRowInEveryStep) {
  for (int ranks = 1; ranks <= 5; ++ranks) {
    for (int batch_size = 1; batch_size <= 4; ++batch_size) {
      for (std::int64_t samples = 1; samples <= 45; ++samples) {
        SCOPED_TRACE(concat(samples, " samples, ", ranks, " ranks, batches of ", batch_size));
        const std::int64_t steps = divide_up<std::int64_t>(samples, ranks * batch_size);
        Indices seen;
        std::int64_t fillers = 0;
        for (int rank = 0; rank < ranks; ++rank) {
          const Schedule schedule =
              schedule_of(samples, {.batch_size = batch_size, .rank = rank, .world_size = ranks});
          ASSERT_EQ(schedule.batch_count(), steps);
          std::int64_t taken = 0;
          for (StepStream stream = schedule.stream({}); const auto step = stream.next(); ++taken) {
            const BatchPlan& plan = step->plan;
            ASSERT_EQ(step->after.finished, taken + 1 == steps);
            ASSERT_LE(std::ssize(plan.indices),
                      schedule.sampler()->largest_batch(schedule.context()));
            for (std::size_t row = 0; row < plan.indices.size(); ++row) {
              if (plan.valid[row] != 0) seen.push_back(plan.indices[row]);
            }
            fillers += std::count(plan.valid.begin(), plan.valid.end(), 0);
          }
          ASSERT_EQ(taken, steps);
        }
        std::sort(seen.begin(), seen.end());
        ASSERT_EQ(seen, counting(0, samples));
        ASSERT_EQ(fillers, std::max<std::int64_t>(0, steps * ranks - samples));
      }
    }
  }
}

TEST(Order, RefusesOptionsThatLeaveNoBatch) {
  EXPECT_REFUSED(ConfigError, "batch_size", Loader(numbers(5), {}, {}));
  EXPECT_REFUSED(ConfigError, "batch_size", Loader(numbers(5), {}, {.batch_size = -1}));
  EXPECT_REFUSED(ConfigError, "no samples", Loader(numbers(0), {}, {.batch_size = 1}));
  EXPECT_REFUSED(ConfigError, "no batch",
                 Loader(numbers(5), {}, {.batch_size = 6, .last_batch = "drop"}));
}

std::pair<int, int> place(const LoaderOptions& options,
                          const ScopedVariables::Values& variables = {}) {
  const ScopedVariables launcher(variables);
  const Ranks ranks = resolve_ranks(options);
  return {ranks.rank, ranks.world_size};
}

TEST(Ranks, ComeFromEachLauncherAndMustBeAskedFor) {
  const std::map<std::string, std::string> launchers = {
      {"WORLD_SIZE", "RANK"},
      {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
      {"PMI_SIZE", "PMI_RANK"},
      {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};
  for (const auto& names : launchers) {
    const ScopedVariables launcher({{names.first, "4"}, {names.second, "3"}});
    EXPECT_EQ(place({.distributed = true}), std::pair(3, 4));
    EXPECT_EQ(place({.rank = 0, .world_size = 1}), std::pair(0, 1));
    EXPECT_EQ(place({.distributed = false}), std::pair(0, 1));
    EXPECT_REFUSED(ConfigError, names.first, place({}));
  }
}

TEST(Ranks, ComeFromTheInnermostLauncher) {
  const ScopedVariables srun({{"SLURM_STEP_NUM_TASKS", "2"}, {"SLURM_PROCID", "1"}});
  EXPECT_EQ(place({.distributed = true}, {{"WORLD_SIZE", "8"}, {"RANK", "5"}}), std::pair(5, 8));
  EXPECT_EQ(place({.distributed = true}, {{"WORLD_SIZE", "2"}}), std::pair(1, 2));
}

TEST(Ranks, APlainProcessIsTheOnlyOne) {
  EXPECT_EQ(place({}, {{"SLURM_NTASKS", "8"}, {"SLURM_PROCID", "0"}}), std::pair(0, 1));
  EXPECT_EQ(place({}, {{"WORLD_SIZE", "1"}}), std::pair(0, 1));
  Warnings warnings;
  EXPECT_EQ(place({.distributed = true}), std::pair(0, 1));
  EXPECT_THAT(warnings.take(), ElementsAre(HasSubstr("no launcher")));
}

TEST(Ranks, ACommandTypedIntoSrunsShellIsTheOnlyOne) {
  const ScopedVariables srun({{"SLURM_STEP_NUM_TASKS", "8"},
                              {"SLURM_PROCID", "0"},
                              {"PMI_SIZE", "8"},
                              {"PMI_RANK", "0"},
                              {"SLURM_PTY_PORT", "40000"},
                              {"SLURM_TASK_PID", std::to_string(getpgrp() + 1)}});
  const Warnings unheard;
  EXPECT_EQ(place({}), std::pair(0, 1));
  EXPECT_EQ(place({.distributed = true}), std::pair(0, 1));
  // These are tasks, or a launcher's ranks, that merely have a terminal.
  const LoaderOptions shared = {.distributed = true};
  EXPECT_EQ(place(shared, {{"SLURM_TASK_PID", std::to_string(getpgrp())}}), std::pair(0, 8));
  EXPECT_EQ(place(shared, {{"SLURM_PROCID", "3"}, {"PMI_RANK", "3"}}), std::pair(3, 8));
  EXPECT_EQ(place(shared, {{"MPI_LOCALNRANKS", "8"}}), std::pair(0, 8));
  EXPECT_EQ(place(shared, {{"WORLD_SIZE", "2"}, {"RANK", "1"}}), std::pair(1, 2));
}

TEST(Ranks, ImpossibleOnesAreRefused) {
  EXPECT_REFUSED(ConfigError, "rank is 2", place({.rank = 2, .world_size = 2}));
  EXPECT_REFUSED(ConfigError, "rank is -1", place({.rank = -1, .world_size = 2}));
  EXPECT_REFUSED(ConfigError, "world_size is 1", place({.rank = 1}));
  EXPECT_REFUSED(ConfigError, "at least 1", place({.rank = 0, .world_size = 0}));
  EXPECT_REFUSED(ConfigError, "needs rank", place({.world_size = 2}));
  EXPECT_REFUSED(ConfigError, "not both", place({.rank = 0, .distributed = true}));
  EXPECT_REFUSED(ConfigError, "no variable", place({.distributed = true}, {{"WORLD_SIZE", "2"}}));
}

class Passes : public testing::Test {
 protected:
  using Place = std::pair<std::int64_t, std::int64_t>;

  void deliver() {
    schedule.advance(schedule.stream(schedule.current()).next_in_any_epoch().after);
  }
  void run_pass(int batches) {
    schedule.begin_pass();
    for (int step = 0; step < batches; ++step) deliver();
  }
  void restore(std::int64_t epoch, std::int64_t cursor) {
    schedule.restore({epoch, cursor, 0, "none", 10, 99});
  }
  Place upcoming() const {
    return {schedule.upcoming().epoch, schedule.upcoming().checkpoint.cursor};
  }
  Place saved() const { return {schedule.save().epoch, schedule.save().cursor}; }

  Schedule schedule = schedule_of(10, {.batch_size = 4});
};

TEST_F(Passes, StartTheNextEpochEvenIfTheLastWasAbandoned) {
  EXPECT_EQ(upcoming(), Place(0, 0));
  run_pass(3);
  EXPECT_EQ(upcoming(), Place(1, 0));
  run_pass(1);
  EXPECT_EQ(saved(), Place(1, 4));
  EXPECT_EQ(upcoming(), Place(2, 0));
}

TEST_F(Passes, OfRanksThatShuffleNeedAPinAfterAnAbandonedOne) {
  schedule =
      schedule_of(10, {.batch_size = 1, .shuffle = true, .seed = 0, .rank = 0, .world_size = 2});
  run_pass(5);
  run_pass(2);
  EXPECT_REFUSED(ConfigError, "abandoned", run_pass(1));
  schedule.pin(2);
  run_pass(1);
  EXPECT_EQ(saved(), Place(2, 2));
}

TEST_F(Passes, APinHoldsForOnePassAndIsSaved) {
  run_pass(1);
  schedule.pin(7);
  EXPECT_EQ(saved(), Place(7, 0));
  run_pass(1);
  EXPECT_EQ(upcoming(), Place(8, 0));
  schedule.pin(7);
  EXPECT_EQ(upcoming(), Place(7, 0));
  EXPECT_REFUSED(ConfigError, "not -1", schedule.pin(-1));
}

TEST_F(Passes, APinLeavesThePassUnderWayAlone) {
  run_pass(1);
  schedule.pin(7);
  deliver();
  EXPECT_EQ(saved(), Place(0, 8));
  EXPECT_EQ(upcoming(), Place(7, 0));
}

TEST_F(Passes, ARestoredPositionSurvivesAPinOfItsOwnEpochOnly) {
  schedule.pin(9);
  restore(2, 4);
  EXPECT_EQ(upcoming(), Place(2, 4));
  schedule.pin(2);
  EXPECT_EQ(upcoming(), Place(2, 4));
  EXPECT_EQ(saved(), Place(2, 4));
  schedule.pin(3);
  EXPECT_EQ(upcoming(), Place(3, 0));
}

TEST_F(Passes, ARestoredEndStartsTheNextEpochUnlessPinned) {
  restore(2, 10);
  EXPECT_EQ(upcoming(), Place(3, 0));
  schedule.pin(2);
  EXPECT_TRUE(schedule.upcoming().finished);
}

TEST_F(Passes, ADroppedTailStaysDroppedUnderAnotherBatchSize) {
  schedule = schedule_of(10, {.batch_size = 6, .last_batch = "drop"});
  run_pass(1);
  Schedule resumed = schedule_of(10, {.batch_size = 2, .last_batch = "drop"});
  resumed.restore(schedule.save());
  EXPECT_TRUE(resumed.current().finished);
}

constexpr std::string_view kVersionOne =
    R"({"version": 1, "epoch": 3, "cursor": 512, "seed": "18446744073709551615",
        "shuffle": "global", "samples": 1281167, "fingerprint": "1311768467463790321"})";

TEST(State, ReadsFormatVersionOneAndItsOwnJson) {
  const LoaderState state = {3, 512, ~std::uint64_t{0}, "global", 1281167, 1311768467463790321};
  EXPECT_EQ(LoaderState::from_json(kVersionOne), state);
  EXPECT_EQ(LoaderState::from_json(state.to_json()), state);
}

TEST(State, RefusesOtherJson) {
  const auto read_with = [](std::string_view from, std::string_view to) {
    std::string json(kVersionOne);
    return LoaderState::from_json(json.replace(json.find(from), from.size(), to));
  };
  EXPECT_REFUSED(ConfigError, "no JSON object", LoaderState::from_json(""));
  EXPECT_REFUSED(ConfigError, "no JSON object", LoaderState::from_json("[1]"));
  EXPECT_REFUSED(ConfigError, "no JSON object", read_with("}", ""));
  EXPECT_REFUSED(ConfigError, "Upgrade", read_with(": 1,", ": 2,"));
  EXPECT_REFUSED(ConfigError, "version 0", read_with(": 1,", ": 0,"));
  EXPECT_REFUSED(ConfigError, "\"epoch\"", read_with("epoch", "step"));
  EXPECT_REFUSED(ConfigError, "\"cursor\"", read_with("512", "5.5"));
  EXPECT_REFUSED(ConfigError, "\"seed\"", read_with("615", "616"));
  EXPECT_REFUSED(ConfigError, "\"shuffle\"", read_with("\"global\"", "true"));
}

TEST(State, FromAnotherRunOrDamagedIsRefused) {
  Schedule order = schedule_of(10, {.batch_size = 2, .shuffle = true, .seed = 7});
  order.restore({1, 4, 7, "global", 10, 99});
  EXPECT_REFUSED(ConfigError, "seed is 8", order.restore({1, 4, 8, "global", 10, 99}));
  EXPECT_REFUSED(ConfigError, "shuffle is none", order.restore({1, 4, 7, "none", 10, 99}));
  EXPECT_REFUSED(ConfigError, "size is 11", order.restore({1, 4, 7, "global", 11, 99}));
  EXPECT_REFUSED(ConfigError, "another data set", order.restore({1, 4, 7, "global", 10, 98}));
  EXPECT_REFUSED(ConfigError, "cursor, 11", order.restore({1, 11, 7, "global", 10, 99}));
  EXPECT_REFUSED(ConfigError, "cursor, -1", order.restore({1, -1, 7, "global", 10, 99}));
  EXPECT_REFUSED(ConfigError, "epoch", order.restore({-1, 4, 7, "global", 10, 99}));
  EXPECT_EQ(order.current(), (Position{1, {4}}));
}

}  // namespace
}  // namespace feedline::test
