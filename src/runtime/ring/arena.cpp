// oneTBB starts a worker when one is first wanted, mostly from another worker, and ends the process
// if it cannot. So an arena proves that there is room for its workers, and has them start at once.
#include "runtime/ring/arena.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/clock.h"
#include "core/process.h"
#include "core/threads.h"
#include "feedline/detail/mutex.h"
#include "feedline/error.h"

// ThreadSanitizer cannot see into oneTBB, so it is told of each hand-over. Without it these are
// null.
extern "C" [[gnu::weak]] void __tsan_release(void* address);
extern "C" [[gnu::weak]] void __tsan_acquire(void* address);

namespace feedline {
namespace {

constexpr unsigned kSlotsForCallers = 0;
/// What oneTBB may allocate for one, on a thread where it cannot bear a failure.
constexpr std::size_t kBytesPerWorker = std::size_t{4} << 20U;

/// Counts the live workers that have run a task of ours.
class LiveWorkers {
 public:
  static LiveWorkers& instance() {
    static auto* const live = new LiveWorkers;  // Never destroyed: workers may outlive main.
    return *live;
  }

  static void enter_this_thread() { thread_local const Entry entry; }

  int size() {
    const MutexLock lock(mutex_);
    return size_;
  }

  void wait_for_size(int size, Clock::time_point deadline) {
    const MutexLock lock(mutex_);
    while (size_ < size && changed_.wait_until(mutex_, deadline)) {
    }
  }

 private:
  struct Entry {
    Entry() {
      prepare_thread("feedline-worker");
      instance().add(1);
    }
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry() { instance().add(-1); }
  };

  void add(int change) {
    const MutexLock lock(mutex_);
    size_ += change;
    changed_.notify_all();
  }

  Mutex mutex_;
  CondVar changed_;
  int size_ GUARDED_BY(mutex_) = 0;
};

/// Keeps workers in `arena` until there are `count` in all, so that oneTBB starts the missing ones.
void start_missing_workers(tbb::task_arena& arena, int count) {
  // The program's other uses of oneTBB may be keeping some busy.
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(1);
  LiveWorkers& live = LiveWorkers::instance();
  for (int task = 0; task < count; ++task) {
    arena.enqueue([&live, count, deadline] {
      LiveWorkers::enter_this_thread();
      live.wait_for_size(count, deadline);
    });
  }
  live.wait_for_size(count, deadline);
}

/// oneTBB's limit is process-wide, and the smallest live one wins. So all loaders share one, which
/// is raised to their sum. It is never lowered, nor set below the default: idle workers sleep, and
/// the program's other uses of oneTBB must lose none.
class WorkerLimit {
 public:
  static WorkerLimit& instance() {
    static auto* const limit = new WorkerLimit;  // Never destroyed, since workers may outlive main.
    return *limit;
  }

  /// Initializes `arena` for `threads` workers.
  void add(tbb::task_arena& arena, int threads) {
    if (origin_.forked()) {
      throw Error(
          "a loader cannot start in a process forked from one that has made a loader, since its "
          "threads did not survive the fork. Fork first, or use the \"spawn\" start method.");
    }
    const MutexLock lock(mutex_);
    const int wanted = wanted_ + threads;
    const int missing = wanted - LiveWorkers::instance().size();
    if (missing > 0) prove_room_for_threads(missing, kBytesPerWorker);
    const int allowed = allow(wanted);
    arena.initialize(threads, kSlotsForCallers);
    if (missing > 0) {
      tbb::task_arena wider(allowed, kSlotsForCallers);
      start_missing_workers(allowed > threads ? wider : arena, allowed);
    }
    wanted_ = wanted;
  }

  void remove(int threads) {
    const MutexLock lock(mutex_);
    wanted_ -= threads;
  }

 private:
  /// Returns how many of them there can be, which the program's own limit may lower.
  int allow(int workers) REQUIRES(mutex_) {
    constexpr auto kLimit = tbb::global_control::max_allowed_parallelism;
    if (parallelism_ == 0) parallelism_ = tbb::info::default_concurrency();
    if (workers + 1 > parallelism_) {  // It counts the application's thread.
      control_ = std::make_unique<tbb::global_control>(kLimit, workers + 1);
      parallelism_ = workers + 1;
    }
    return std::clamp(static_cast<int>(tbb::global_control::active_value(kLimit)) - 1, 1, workers);
  }

  ForkDetector origin_;
  Mutex mutex_;
  int wanted_ GUARDED_BY(mutex_) = 0;
  // Zero until oneTBB is first called, which must follow the proof of room.
  int parallelism_ GUARDED_BY(mutex_) = 0;
  std::unique_ptr<tbb::global_control> control_ GUARDED_BY(mutex_);
};

}  // namespace

struct Arena::State {
  tbb::task_arena arena;
  std::function<void(int)> task;
};

Arena::Arena(int threads, std::function<void(int)> task) : state_(std::make_unique<State>()) {
  state_->task = std::move(task);
  WorkerLimit::instance().add(state_->arena, threads);
}

Arena::~Arena() {
  WorkerLimit::instance().remove(state_->arena.max_concurrency());
}

void Arena::enqueue(int argument) try {
  if (__tsan_release != nullptr) __tsan_release(state_.get());
  state_->arena.enqueue([state = state_.get(), argument] {
    if (__tsan_acquire != nullptr) __tsan_acquire(state);
    LiveWorkers::enter_this_thread();
    state->task(argument);
  });
} catch (const std::runtime_error&) {
  return;  // oneTBB had queued it before it failed to start one more worker.
}

}  // namespace feedline
