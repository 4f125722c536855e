// Warnings from the threads of a loader or a check arrive on the user's thread.
#include <gmock/gmock.h>

#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "core/text.h"
#include "cpp/batches.h"

namespace feedline::test {
namespace {

class BackgroundWarnings : public testing::Test {
 protected:
  void SetUp() override {
    previous_ = set_warning_handler([this, user = std::this_thread::get_id()](const auto& text) {
      if (text.starts_with("the trainer waits")) return;
      const std::lock_guard lock(mutex_);
      seen_.push_back(std::this_thread::get_id() == user ? text : "on another thread");
    });
  }
  void TearDown() override { set_warning_handler(previous_); }

  std::vector<std::string> seen() {
    const std::lock_guard lock(mutex_);
    return seen_;
  }

  static void warn_of_parity(std::int64_t index) { warn(index % 2 == 0 ? "even" : "odd"); }
  static auto both_once() { return testing::UnorderedElementsAre("even", "odd"); }

 private:
  WarningHandler previous_;
  std::mutex mutex_;
  std::vector<std::string> seen_;
};

TEST_F(BackgroundWarnings, OfWorkersComeOnceAndNoLaterThanTheirBatch) {
  Loader loader(numbers(40, warn_of_parity), {}, {.batch_size = 4, .reads_in_flight = 0});
  take_batches(loader, 1);
  EXPECT_THAT(seen(), both_once());
  rows_of(loader);
  EXPECT_THAT(seen(), both_once());
}

TEST_F(BackgroundWarnings, OfReadersArrive) {
  Loader loader(SlowSource(numbers(40, warn_of_parity)), {}, {.batch_size = 4});
  rows_of(loader);
  EXPECT_THAT(seen(), both_once());
}

TEST_F(BackgroundWarnings, OfTheFeederArrive) {
  struct Doubtful final : IndexSampler {
    Order order(const SamplerContext& /*context*/) const override {
      warn("feeder");
      return std::identity();
    }
  };
  Loader loader(numbers(4), {}, {.batch_size = 2, .sampler = std::make_shared<Doubtful>()});
  rows_of(loader);
  EXPECT_THAT(seen(), testing::ElementsAre("feeder"));
}

TEST_F(BackgroundWarnings, GivenToASamplesContextArriveFromAnyThread) {
  const FunctionSource source(4, {Field::label("label")}, [](std::int64_t index, Sample& sample) {
    std::jthread([&] { sample.context().warn("a source's own thread"); }).join();
    sample[0].set(index);
  });
  Loader loader(source, {}, {.batch_size = 4});
  rows_of(loader);
  EXPECT_THAT(seen(), testing::ElementsAre("a source's own thread"));
}

TEST_F(BackgroundWarnings, OfACheckArrive) {
  check(numbers(40, warn_of_parity));
  EXPECT_THAT(seen(), both_once());
}

TEST_F(BackgroundWarnings, ThatNobodyWaitedForComeWithTheClose) {
  Counter warned;
  const auto read = [&](std::int64_t /*index*/) {
    warn("early");
    warned.add();
  };
  Loader loader(numbers(4, read), {}, {.batch_size = 4});
  ASSERT_TRUE(warned.reaches(1));
  loader.close();
  EXPECT_THAT(seen(), testing::ElementsAre("early"));
}

TEST_F(BackgroundWarnings, EndAfterAHundredDifferentOnes) {
  Loader loader(numbers(500, [](std::int64_t index) { warn(std::to_string(index)); }), {},
                {.batch_size = 50});
  rows_of(loader);
  ASSERT_EQ(seen().size(), 101U);
  EXPECT_THAT(seen().back(), testing::HasSubstr("further ones are left out"));
}

}  // namespace
}  // namespace feedline::test
