// Users' samplers, on the feeder's thread and on the consumer's.
#include "feedline/sampler.h"

#include <gmock/gmock.h>

#include <atomic>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>

#include "cpp/batches.h"
#include "cpp/sources.h"
#include "support/environment.h"
#include "support/throws.h"

namespace feedline::test {
namespace {

/// The even samples, backwards.
class Evens final : public IndexSampler {
 public:
  std::int64_t epoch_size(std::int64_t samples) const override { return samples / 2; }
  Order order(const SamplerContext& context) const override {
    return [last = context.samples - 2](std::int64_t position) { return last - 2 * position; };
  }
  std::string name() const override { return "evens"; }
  bool is_random() const override { return false; }
};

TEST(IndexSampler, IsDealtToRanksAndResumesAtAnotherWorldSize) {
  const auto evens = std::make_shared<Evens>();
  Loader alone(numbers(20), {}, {.batch_size = 4, .sampler = evens});
  EXPECT_EQ(alone.size(), 3);
  EXPECT_EQ(indices_of(rows_of(alone)), (Indices{18, 16, 14, 12, 10, 8, 6, 4, 2, 0}));
  alone.epoch().next();
  const LoaderState state = LoaderState::from_json(alone.state_dict().to_json());

  Loader second(numbers(20), {}, {.batch_size = 2, .rank = 1, .world_size = 2, .sampler = evens});
  second.load_state_dict(state);
  EXPECT_EQ(indices_of(rows_of(second)), (Indices{6, 4, 0}));
  EXPECT_THAT(second.explain(), testing::HasSubstr("from the sampler evens"));
  EXPECT_REFUSED(ConfigError, "is evens",
                 Loader(numbers(20), {}, {.batch_size = 2}).load_state_dict(state));
  EXPECT_REFUSED(ConfigError, "leave out shuffle",
                 Loader(numbers(20), {}, {.batch_size = 2, .shuffle = true, .sampler = evens}));
}

TEST(IndexSampler, TakesStandInsOnlyFromWhatItChose) {
  const auto read = [](std::int64_t index) {
    if (index == 16) throw DataError("bad");
  };
  const Warnings unheard;
  Loader loader(numbers(20, read), {},
                {.batch_size = 4, .on_error = "replace", .sampler = std::make_shared<Evens>()});
  const Batch batch = loader.epoch().next().value();
  EXPECT_THAT(Indices(batch.indices().begin(), batch.indices().end()),
              testing::ElementsAre(18, 14, 14, 12));
  EXPECT_EQ(batch.valid()[1], 0);
}

/// An epoch has three batches of one row. It counts them through all epochs, in its state.
class CountingSampler final : public Sampler {
 public:
  explicit CountingSampler(bool on_consumer) : on_consumer_(on_consumer) {}

  Batches begin(const SamplerContext& /*context*/, const Checkpoint& from) const override {
    return
        [this, left = 3 - from.cursor,
         count =
             from.state.empty() ? 0 : std::stoi(from.state)]() mutable -> std::optional<BatchPlan> {
          if (left-- == 0) return std::nullopt;
          before_draw(count);
          ++count;
          return BatchPlan{.indices = {count - 1}, .checkpoint = {.state = std::to_string(count)}};
        };
  }
  bool runs_on_consumer() const override { return on_consumer_; }

  std::function<void(int count)> before_draw = [](int /*count*/) {};

 private:
  bool on_consumer_;
};

class OwnSampler : public testing::TestWithParam<bool> {
 protected:
  Loader make(const AnySource& source = numbers(1000)) const {
    return {source, {}, {.batch_size = 1, .seed = 0, .prefetch = 2, .sampler = counter}};
  }

  std::shared_ptr<CountingSampler> counter = std::make_shared<CountingSampler>(GetParam());
};
INSTANTIATE_TEST_SUITE_P(OnEitherThread, OwnSampler, testing::Bool());

TEST_P(OwnSampler, ResumesFromItsStateAfterEveryBatch) {
  Loader loader = make();
  EXPECT_REFUSED(Error, "no length", loader.size());
  for (int epoch = 0; epoch < 2; ++epoch) {
    for (const Batch& batch : loader.epoch()) {
      const std::int64_t next = batch.indices()[0] + 1;
      Loader resumed = make();
      resumed.load_state_dict(LoaderState::from_json(loader.state_dict().to_json()));
      EXPECT_EQ(resumed.next_epoch(), next / 3);
      EXPECT_EQ(indices_of(rows_of(resumed)), counting(next, next / 3 * 3 + 3));
    }
  }
  EXPECT_EQ(loader.state_dict().sampler_state, "6");
}

TEST_P(OwnSampler, ThrowsAtItsBatchAndIsBegunAgainThere) {
  std::atomic<bool> is_broken = true;
  counter->before_draw = [&](int count) {
    if (count == 1 && is_broken) throw DataError("unplanned");
  };
  Loader loader = make();
  Epoch epoch = loader.epoch();
  EXPECT_EQ(epoch.next().value().indices()[0], 0);
  EXPECT_REFUSED(DataError, "unplanned", epoch.next());
  EXPECT_REFUSED(DataError, "unplanned", epoch.next());
  is_broken = false;
  EXPECT_EQ(epoch.next().value().indices()[0], 1);
  EXPECT_EQ(epoch.next().value().indices()[0], 2);
  EXPECT_FALSE(epoch.next());
}

TEST_P(OwnSampler, IsRefusedAnIndexOutsideTheSource) {
  Loader loader = make(numbers(1));
  Epoch epoch = loader.epoch();
  EXPECT_TRUE(epoch.next());
  EXPECT_REFUSED(ConfigError, "index 1, which is outside", epoch.next());
}

TEST(SamplerOnConsumer, IsAskedOnceForEachBatchAndOnNoOtherThread) {
  Indices drawn;
  const auto counter = std::make_shared<CountingSampler>(true);
  counter->before_draw = [&, consumer = std::this_thread::get_id()](int count) {
    drawn.push_back(std::this_thread::get_id() == consumer ? count : -1);
  };
  std::atomic<bool> is_down = true;
  const auto read = [&](std::int64_t index) {
    if (index == 1 && is_down) throw StorageError("outage");
  };
  Loader loader(numbers(9, read), {}, {.batch_size = 1, .sampler = counter});
  EXPECT_TRUE(drawn.empty());
  EXPECT_EQ(loader.peek().value().indices()[0], 0);
  Epoch epoch = loader.epoch();
  EXPECT_EQ(epoch.next().value().indices()[0], 0);
  EXPECT_REFUSED(StorageError, "outage", epoch.next());
  is_down = false;
  EXPECT_EQ(epoch.next().value().indices()[0], 1);
  EXPECT_EQ(epoch.next().value().indices()[0], 2);
  EXPECT_FALSE(epoch.next());
  EXPECT_EQ(drawn, (Indices{0, 1, 2}));
}

}  // namespace
}  // namespace feedline::test
