#include "runtime/arena.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "core/process.h"
#include "feedline/error.h"

namespace feedline {
namespace {

/// oneTBB's limit is process-wide, and the smallest live one wins. So all loaders share one, which
/// is raised to their sum. It is never lowered, nor set below the default: idle workers sleep, and
/// the program's other uses of oneTBB must lose none.
class WorkerLimit {
 public:
  static WorkerLimit& instance() {
    static auto* const limit = new WorkerLimit;  // Never destroyed: workers may outlive main.
    return *limit;
  }

  void add(int workers) {
    if (origin_.forked()) {
      throw Error(
          "a loader cannot start in a process forked from one that has made a loader, since its "
          "threads did not survive the fork. Fork first, or use the \"spawn\" start method.");
    }
    const std::lock_guard lock(mutex_);
    wanted_ += workers;
    const int parallelism = wanted_ + 1;  // It counts the application's thread.
    if (parallelism <= allowed_) return;
    allowed_ = parallelism;
    control_ = std::make_unique<tbb::global_control>(tbb::global_control::max_allowed_parallelism,
                                                     allowed_);
  }

  void remove(int workers) {
    const std::lock_guard lock(mutex_);
    wanted_ -= workers;
  }

 private:
  ForkDetector origin_;
  std::mutex mutex_;
  int wanted_ = 0;
  int allowed_ = tbb::info::default_concurrency();
  std::unique_ptr<tbb::global_control> control_;
};

}  // namespace

struct Arena::State {
  explicit State(int threads) : arena(threads, /*reserved_for_masters=*/0) {}
  tbb::task_arena arena;
};

Arena::Arena(int threads) : state_(std::make_unique<State>(threads)) {
  WorkerLimit::instance().add(threads);
  state_->arena.initialize();
}

Arena::~Arena() {
  WorkerLimit::instance().remove(state_->arena.max_concurrency());
}

void Arena::enqueue(std::function<void()> task) {
  state_->arena.enqueue([run = std::move(task)] {
    // A worker would otherwise keep the name of whichever thread caused it to start.
    thread_local const int named = pthread_setname_np(pthread_self(), "feedline-worker");
    static_cast<void>(named);
    run();
  });
}

}  // namespace feedline
