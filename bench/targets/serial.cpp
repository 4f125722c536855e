// Runs each part of a sample's way that threads share, and nothing else, on one thread and on all.
// Its rate is a ceiling for a loader with any number of cores:
//
//   feedline_serial EMPTY_FOLDER [Google Benchmark's flags]
#include <benchmark/benchmark.h>
#include <feedline/feedline.h>

#include <atomic>
#include <fstream>
#include <iostream>
#include <thread>

#include "io/disk_index.h"
#include "io/file.h"
#include "runtime/ring/scheduler.h"

namespace feedline {
namespace {

constexpr std::int64_t kBatchSize = 256;
constexpr std::size_t kIndexBytes = 3000;  // That of a photograph of 100 kB.
constexpr std::uint64_t kEntries = 20000;

/// Its rows take no time, and yet are claimed one by one, as an image's are.
class EmptyJob final : public Scheduler::Job {
  Scheduler::Progress run_rows(int /*worker*/, std::int64_t /*first*/,
                               std::int64_t /*count*/) noexcept override {
    return {.is_typical = false};
  }
  void finish() noexcept override {}
};

void claim_rows(benchmark::State& state) {
  constexpr std::int64_t kRows = 100'000;
  Gauges gauges;
  EmptyJob job;
  Scheduler scheduler(static_cast<int>(state.range()), gauges);
  while (state.KeepRunningBatch(kRows)) {
    scheduler.submit(job, kRows);
    scheduler.wait_until_idle();
  }
  state.SetItemsProcessed(state.iterations());
}

/// The sampler, the feeder, the ring and the counters, with images of one pixel.
void load_pixels(benchmark::State& state) {
  constexpr std::int64_t kRows = 400 * kBatchSize;
  const Arrays source({{"image", Array(std::vector<std::uint8_t>(3 * kRows), {kRows, 1, 1, 3})}});
  Loader loader(
      source, {RandomHorizontalFlip()},
      {.batch_size = kBatchSize, .shuffle = true, .threads = static_cast<int>(state.range())});
  while (state.KeepRunningBatch(kRows)) {
    for (const Batch& batch : loader.epoch()) benchmark::DoNotOptimize(batch.size());
  }
  state.SetItemsProcessed(state.iterations());
}

/// Calls `step` with a number that no other call has, on each of the benchmark's threads.
template <typename Step>
void on_threads(const char* name, int threads, Step step) {
  const auto next = std::make_shared<std::atomic<std::uint64_t>>();
  const auto body = [=](benchmark::State& state) {
    while (state.KeepRunning()) step((*next)++);
    state.SetItemsProcessed(state.iterations());
  };
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns it.
  benchmark::RegisterBenchmark(name, body)
      ->Iterations(kEntries / threads)
      ->Threads(1)
      ->Threads(threads)
      ->UseRealTime();
}

ContentKey key_for(std::uint64_t number) {
  return {number, scramble(number)};
}

void run(const std::filesystem::path& folder) {
  const auto threads = static_cast<int>(std::thread::hardware_concurrency());
  // NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns them.
  benchmark::RegisterBenchmark("scheduler", claim_rows)->Arg(1)->Arg(threads)->UseRealTime();
  benchmark::RegisterBenchmark("loader", load_pixels)->Arg(1)->Arg(threads)->UseRealTime();
  // NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

  std::vector<std::string> files(kBatchSize);
  for (std::size_t number = 0; number < files.size(); ++number) {
    std::ofstream(files[number] = folder / std::to_string(number)).flush();
  }
  on_threads("open_file", threads,
             [&](std::uint64_t number) { File(files[number % files.size()]).size(); });

  DiskIndex index(folder / "cache");
  on_threads("store_index", threads, [&](std::uint64_t number) {
    index.insert(key_for(number), std::array<std::uint8_t, kIndexBytes>{});
  });
  on_threads("find_index", threads, [&](std::uint64_t number) {
    std::array<std::uint8_t, kIndexBytes> bytes = {};
    const ContentKey key = key_for(number % kEntries);
    if (!index.find(key, bytes)) index.insert(key, bytes);  // Only if store_index is left out.
  });
  benchmark::RunSpecifiedBenchmarks();
  if (index.unsaved() > 0) throw std::runtime_error("the folder did not take every index");
}

}  // namespace
}  // namespace feedline

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (argc != 2)
    throw std::invalid_argument("usage: feedline_serial EMPTY_FOLDER [--benchmark_filter=...]");
  feedline::run(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
