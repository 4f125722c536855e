#include "runtime/reading/sample_cache.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <memory>
#include <thread>
#include <vector>

#include "cpp/sources.h"

namespace feedline::test {
namespace {

TEST(SampleCache, FindsNoRoomForASampleWhileItGivesWay) {
  const FunctionSource source = numbers(2);
  const Pipeline pipeline(source.schema(), {}, Layout::kNCHW, "");
  const auto workspace = std::make_unique<Workspace>();  // Unused, since there are no images.
  Sample sample(pipeline.schema());
  source.read(0, sample);
  const auto entry =
      std::make_shared<KeptSample>(sample, std::vector<std::optional<DecodedImage>>());

  std::atomic<int> admitted = 0;
  for (int round = 0; round < 40; ++round) {
    SampleCache cache(entry->bytes(), 2, pipeline);
    cache.insert(0, entry);
    std::latch started(3);
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&](const std::stop_token& stop) {
        started.count_down();
        while (!stop.stop_requested()) admitted += cache.prepare(sample, *workspace) ? 1 : 0;
      });
    }
    started.wait();
    cache.give_way();
  }
  EXPECT_EQ(admitted, 0);
}

}  // namespace
}  // namespace feedline::test
