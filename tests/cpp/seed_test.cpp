// Loaders and transforms that are given no seed.
#include "feedline/detail/framework.h"

#include <gmock/gmock.h>

#include <set>

#include "cpp/batches.h"
#include "support/throws.h"

namespace feedline::test {
namespace {

/// Seeds are random here, as they are outside the tests.
class UnsetSeed : public testing::Test {
 protected:
  void SetUp() override { detail::set_seed_source(nullptr); }
  void TearDown() override {
    detail::set_seed_source([] { return std::uint64_t{0}; });
  }
};

Loader unseeded(LoaderOptions options = {}) {
  options.batch_size = 4;
  options.shuffle = true;
  return {pictures(30), training_ops(), options};
}

TEST_F(UnsetSeed, IsNewForEachLoaderAndIsShown) {
  Loader loader = unseeded();
  Loader other = unseeded();
  const std::uint64_t seed = loader.state_dict().seed;
  Loader repeated = unseeded({.seed = seed});
  EXPECT_THAT(loader.explain(), testing::HasSubstr("seed " + std::to_string(seed)));
  const Rows rows = rows_of(loader);
  EXPECT_NE(indices_of(rows_of(other)), indices_of(rows));
  EXPECT_EQ(rows_of(repeated), rows);
}

TEST_F(UnsetSeed, YieldsToAStatesUnlessThatIsRefused) {
  Loader saved = unseeded();
  const LoaderState state = saved.state_dict();
  Loader resumed = unseeded();
  const LoaderState own = resumed.state_dict();
  LoaderState foreign = state;
  foreign.samples = 1;
  EXPECT_REFUSED(ConfigError, "size", resumed.load_state_dict(foreign));
  EXPECT_EQ(resumed.state_dict(), own);
  resumed.load_state_dict(state);
  EXPECT_EQ(rows_of(resumed), rows_of(saved));
  EXPECT_EQ(resumed.state_dict(), saved.state_dict());
}

TEST_F(UnsetSeed, IsRefusedToRanksThatShuffleUntilAStateBringsOne) {
  Loader loader = unseeded({.rank = 1, .world_size = 2});
  EXPECT_REFUSED(ConfigError, "seed=", rows_of(loader));
  EXPECT_REFUSED(ConfigError, "seed=", loader.peek());
  EXPECT_REFUSED(ConfigError, "seed=", loader.state_dict());
  Loader seeded = unseeded({.seed = 0, .rank = 1, .world_size = 2});
  loader.load_state_dict(seeded.state_dict());
  EXPECT_EQ(rows_of(loader), rows_of(seeded));

  Loader weighted(numbers(2), {}, {.batch_size = 1, .weights = {1, 2}, .rank = 0, .world_size = 2});
  EXPECT_REFUSED(ConfigError, "seed=", rows_of(weighted));
  Loader in_order(numbers(2), {}, {.batch_size = 1, .rank = 1, .world_size = 2});
  EXPECT_EQ(indices_of(rows_of(in_order)), Indices{1});
}

TEST_F(UnsetSeed, ComesFromTheSeedSourceIfThereIsOne) {
  detail::set_seed_source([] { return std::uint64_t{41}; });
  EXPECT_EQ(unseeded().state_dict().seed, 41);
}

TEST_F(UnsetSeed, GivesEachTransformItsOwnDraws) {
  Image image = noise(Size(64), 3, 1);
  const Pixels pixels = {image.pixels.data(), image.size, 3};
  std::set<std::vector<float>> results;
  for (int made = 0; made < 20; ++made) {
    results.insert(values_of<float>(Transform(training_ops())(pixels)));
  }
  EXPECT_GT(results.size(), 15);
}

}  // namespace
}  // namespace feedline::test
