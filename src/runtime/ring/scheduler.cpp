#include "runtime/ring/scheduler.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <utility>

#include "core/arithmetic.h"
#include "runtime/stats/thread_usage.h"

namespace feedline {
namespace {

// Long enough to hide the cost of a claim, and short enough to keep the threads even.
constexpr std::chrono::microseconds kRunTime(50);

/// Adds a worker's time to the gauges, seldom enough for the system calls not to matter.
class BusyTimer {
 public:
  explicit BusyTimer(Gauges& gauges) : gauges_(gauges) {}

  void count_rows(std::int64_t rows, Clock::time_point now) {
    rows_ += rows;
    if (now - reported_.time > std::chrono::milliseconds(2)) report();
  }

  void report() {
    const ThreadUsage before = std::exchange(reported_, ThreadUsage::now());
    gauges_.busy += reported_.time - before.time;
    gauges_.on_cpu += reported_.cpu - before.cpu;
    gauges_.rows += std::exchange(rows_, 0);
  }

 private:
  Gauges& gauges_;
  ThreadUsage reported_ = ThreadUsage::now();
  std::int64_t rows_ = 0;
};

template <typename T>
void make_room(boost::circular_buffer<T>& queue, std::size_t count) {
  if (queue.capacity() < count) queue.set_capacity(2 * count);
}

}  // namespace

Scheduler::Scheduler(int threads, Gauges& gauges)
    : threads_(threads),
      gauges_(gauges),
      arena_(threads, [this](int worker) { work(worker); }),
      idle_workers_(threads),
      limit_(threads) {
  std::iota(idle_workers_.rbegin(), idle_workers_.rend(), 0);
}

void Scheduler::submit(Job& job, std::int64_t rows, Turn turn) {
  const MutexLock lock(mutex_);
  // Any row may come to be resumed, and that must not fail.
  make_room(resumed_, unfinished_rows_ + rows);
  make_room(unclaimed_, std::ssize(unclaimed_) + 1);
  unfinished_rows_ += rows;
  const bool is_first = turn == Turn::kFirst;
  unclaimed_.insert(is_first ? unclaimed_.begin() : unclaimed_.end(), {&job, 0, rows, turn});
  job.unfinished_ = rows;
  for (std::int64_t runs = is_first ? rows : divide_up(rows, run_length_); runs > 0; --runs) {
    const std::optional<int> worker = take_idle_worker();
    if (!worker) return;
    const MutexUnlock unlock(mutex_);
    start_worker(*worker);
  }
}

void Scheduler::resume(Job& job, std::int64_t row) noexcept {
  MutexLock lock(mutex_);
  update_idle_time();
  --waiting_;
  resumed_.push_back({&job, row, 1, Turn::kLast});
  const std::optional<int> worker = take_idle_worker();
  lock.unlock();
  if (worker) start_worker(*worker);  // Last, since the scheduler may be gone once that has ended.
}

std::optional<int> Scheduler::take_idle_worker() {
  if (threads_ - std::ssize(idle_workers_) >= limit_) return std::nullopt;
  update_idle_time();
  const int worker = idle_workers_.back();
  idle_workers_.pop_back();
  return worker;
}

void Scheduler::start_worker(int worker) noexcept {
  try {
    arena_.enqueue(worker);
  } catch (const std::bad_alloc&) {
    work(worker);  // Otherwise the consumer would wait for ever.
  }
}

void Scheduler::limit_workers(int count) {
  const MutexLock lock(mutex_);
  limit_ = count;
}

void Scheduler::count_idle_time() {
  const MutexLock lock(mutex_);
  update_idle_time();
}

void Scheduler::update_idle_time() {
  const Clock::time_point now = Clock::now();
  const Clock::duration since = now - std::exchange(idle_counted_, now);
  if (waiting_ > 0) gauges_.without_reads += since * std::ssize(idle_workers_);
}

void Scheduler::wait_until_idle() {
  const MutexLock lock(mutex_);
  while (std::ssize(idle_workers_) < threads_ || waiting_ != 0) idle_.wait(mutex_);
}

Scheduler::Run Scheduler::claim() {
  const bool ends_batch = !unclaimed_.empty() && unclaimed_.front().turn == Turn::kFirst;
  Queue& queue = ends_batch || resumed_.empty() ? unclaimed_ : resumed_;
  Run& rest = queue.front();
  Run run = rest;
  run.count = std::min(ends_batch ? 1 : run_length_, rest.count);
  rest.first += run.count;
  rest.count -= run.count;
  if (rest.count == 0) queue.pop_front();
  ++run.job->unfinished_;
  return run;
}

void Scheduler::work(int worker) noexcept {
  BusyTimer timer(gauges_);
  MutexLock lock(mutex_);
  while (!unclaimed_.empty() || !resumed_.empty()) {
    const Run run = claim();
    lock.unlock();
    const Clock::time_point start = Clock::now();
    const Progress progress = run.job->run_rows(worker, run.first, run.count);
    const Clock::time_point end = Clock::now();
    const std::int64_t done = run.count - progress.waiting;
    timer.count_rows(progress.is_typical ? done : 0, end);
    lock.lock();

    if (progress.waiting > 0) {
      update_idle_time();
      waiting_ += progress.waiting;
    } else if (progress.is_typical) {
      // Runs grow slowly, since a few quick rows, such as missing files, say little about the rest.
      const Clock::duration taken = std::max(end - start, Clock::duration(1));
      run_length_ =
          std::clamp<std::int64_t>(kRunTime * done / taken, 1, std::max(run_length_, 2 * done));
    }
    unfinished_rows_ -= done;
    run.job->unfinished_ -= done + 1;
    if (run.job->unfinished_ == 0) {
      lock.unlock();
      run.job->finish();
      lock.lock();
    }
  }
  timer.report();
  update_idle_time();
  idle_workers_.push_back(worker);
  idle_.notify_all();  // Under the lock: the scheduler may be destroyed as soon as it is free.
}

}  // namespace feedline
