// A stream of plans that throws costs one batch, whose place the exception takes.
#include <gtest/gtest.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "core/read_scope.h"
#include "cpp/sources.h"
#include "runtime/engine.h"

namespace feedline::test {
namespace {

struct NoStdException {};

/// Batch n holds sample n, but the third, fifth and seventh cannot be planned.
class FaultyStream final : public detail::PlanStream {
 public:
  bool has_next() override {
    if (position_ != 6) return position_ < 8;
    ++position_;
    throw std::runtime_error("unknown");
  }

  void next(BatchPlan& plan) override {
    const std::int64_t position = position_++;
    if (position == 2) throw std::runtime_error("unplanned");
    if (position == 4) throw NoStdException();
    plan = {{position}, {0}, {1}};
  }

 private:
  std::int64_t position_ = 0;
};

/// The sample of the batch that `take` gives, or what it threw.
template <typename Take>
std::string sample_or_error(Take take) {
  try {
    return std::to_string(take()) + " ";
  } catch (const std::exception& error) {
    return std::string(error.what()) + " ";
  } catch (const NoStdException&) {
    return "other ";
  }
}

TEST(FaultyPlanStream, ReachesTheConsumerAtItsBatch) {
  for (const bool is_slow : {false, true}) {
    const auto read = [&](std::int64_t /*index*/) {
      if (is_slow && !read_terms().may_wait) throw WouldBlock();
    };
    Engine engine(numbers(8, read), {}, {.batch_size = 1, .prefetch = 1}, 1, {}, {});
    Engine::Lock lock = engine.lock();
    engine.start(std::make_shared<FaultyStream>());
    std::string seen;
    for (int batch = 0; batch < 8; ++batch) {
      engine.await(lock, {}, [] { return true; });
      const Outcome outcome = engine.pipeline().pop();
      seen += sample_or_error([&] {
        if (!outcome.batch) std::rethrow_exception(outcome.error);
        return outcome.batch->indices()[0];
      });
    }
    EXPECT_EQ(seen, "0 1 unplanned 3 other 5 unknown 7 ") << is_slow;
  }
}

TEST(FaultyPlanStream, KeepsItsOrderWhenReadAheadAndMayBeSkipped) {
  const FunctionSource source = numbers(8);
  Gauges gauges;
  ReadStage stage(source, 4, 1'000'000, gauges.timeline, gauges.warnings);
  stage.report_blocking();
  const Supply supply = {source, {}, stage, nullptr, gauges};
  Lookahead lookahead(supply);
  lookahead.restart(std::make_shared<FaultyStream>());
  std::string seen;
  for (int batch = 0; batch < 8; ++batch) {
    for (int step = 0; step < 8; ++step) lookahead.extend(100);
    ASSERT_TRUE(lookahead.has_next());
    seen += sample_or_error([&] { return lookahead.take().plan.indices[0]; });
  }
  EXPECT_EQ(seen, "0 1 unplanned 3 other 5 unknown 7 ");
  EXPECT_FALSE(lookahead.has_next());

  lookahead.restart(std::make_shared<FaultyStream>());
  for (int batch = 0; batch < 5; ++batch) lookahead.skip();
  EXPECT_EQ(lookahead.take().plan.indices[0], 5);
}

}  // namespace
}  // namespace feedline::test
