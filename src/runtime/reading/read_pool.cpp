#include "runtime/reading/read_pool.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "core/threads.h"
#include "feedline/detail/waiting.h"
#include "io/fetch.h"

namespace feedline {
namespace {

constexpr std::chrono::seconds kIdleThreadLife(10);
/// After so many quick reads in a row, the workers take over again.
constexpr int kQuickStreak = 2048;
/// How long close() waits for a thread that is stuck on a file.
constexpr std::chrono::milliseconds kClosingWait(300);

}  // namespace

Sample& ReadPool::Read::result() {
  if (state_ == State::kCancelled) throw StorageError("its read was cancelled");
  if (error) std::rethrow_exception(error);
  return sample;
}

ReadPool::ReadPool(const Source& source, int most_in_flight, std::size_t budget_bytes,
                   const Gauges& gauges)
    : source_(source),
      schema_(source.schema()),
      is_remote_(source.traits().is_slow),
      source_size_(source.size()),
      budget_bytes_(budget_bytes),
      timeline_(gauges.timeline),
      warnings_(gauges.warnings),
      pace_(std::max(1, most_in_flight), budget_bytes) {}

void ReadPool::report_blocking() {
  quick_streak_ = 0;
  is_slow_ = true;
}

void ReadPool::count(const ReadCounters& counters) {
  if (counters.from_network > 0) from_network_ += counters.from_network;
  if (counters.from_disk_cache > 0) from_disk_cache_ += counters.from_disk_cache;
  if (counters.lock_wait.count() > 0) lock_wait_ += counters.lock_wait;
}

ReadPool::ReadPtr ReadPool::make_read(std::int64_t index) {
  return std::make_shared<Read>(shared_from_this(), index);
}

void ReadPool::start(const ReadPtr& read, Need need, const std::stop_token& stop) {
  read->is_started = true;
  const MutexLock lock(mutex_);
  if (is_closed_ || stop.stop_requested()) return;
  std::list<ReadPtr>& queue = need == Need::kNow ? needed_now_ : needed_later_;
  read->place_ = queue.insert(queue.end(), read);
  read->state_ = need == Need::kNow ? State::kNeededNow : State::kNeededLater;
  wake_or_start_thread();
}

bool ReadPool::await(const ReadPtr& read, std::function<void()> resume) {
  const MutexLock lock(mutex_);
  if (read->is_over()) return true;
  // It may be held up by the budget, which only taking samples frees.
  if (read->state_ == State::kNeededLater) {
    needed_now_.splice(needed_now_.end(), needed_later_, read->place_);
    read->state_ = State::kNeededNow;
  }
  wake_or_start_thread();
  read->resume_ = std::move(resume);
  return false;
}

std::int64_t ReadPool::tune(double samples_per_second) {
  const MutexLock lock(mutex_);
  if (samples_per_second > 0) pace_.set_demand(samples_per_second);
  advance_pace();
  wake_or_start_thread();
  timeline_->add_count("reads in flight", std::ssize(running_));
  // To download a sample again, before its first copy has been used, may well be a waste.
  const std::int64_t most = is_remote_ ? source_size_ : INT64_MAX;
  return is_slow_ ? std::min(pace_.samples_ahead(), most) : 0;
}

void ReadPool::cancel() {
  std::list<ReadPtr> unstarted;
  const MutexLock lock(mutex_);
  stop_.request_stop();
  unstarted.splice(unstarted.end(), needed_now_);
  unstarted.splice(unstarted.end(), needed_later_);
  for (const std::list<ReadPtr>* reads : {&unstarted, &running_}) {
    for (const ReadPtr& read : *reads) {
      if (!read->is_over()) read->state_ = State::kCancelled;
    }
  }
  for (const ReadPtr& read : unstarted) resume_waiter(*read);
  const auto has_waiter = [](const ReadPtr& read) { return read->is_over() && read->resume_; };
  while (true) {  // Reads leave that list whenever the lock is released.
    const auto found = std::find_if(running_.begin(), running_.end(), has_waiter);
    if (found == running_.end()) break;
    resume_waiter(**found);
  }
}

void ReadPool::resume_waiter(Read& read) {
  const std::function<void()> resume = std::exchange(read.resume_, {});
  if (!resume) return;
  const MutexUnlock unlocked(mutex_);
  resume();
}

std::stop_token ReadPool::stop_token() {
  const MutexLock lock(mutex_);
  if (stop_.stop_requested() && !is_closed_) stop_ = {};
  return stop_.get_token();
}

void ReadPool::close() {
  MutexLock lock(mutex_);
  if (std::exchange(is_closed_, true)) return;
  lock.unlock();
  cancel();
  work_added_.notify_all();
  lock.lock();
  // A thread that is fetching needs nothing of the loader's, and may be left behind.
  do {
    const Clock::time_point deadline = Clock::now() + kClosingWait;
    while (threads_ > 0 && thread_ended_.wait_until(mutex_, deadline)) continue;
  } while (threads_ != fetching_);
}

ReadTotals ReadPool::totals() {
  const MutexLock lock(mutex_);
  return {.waited = waited_,
          .cpu = cpu_,
          .lock_wait = lock_wait_.total(),
          .from_network = from_network_,
          .from_disk_cache = from_disk_cache_,
          .in_flight = static_cast<int>(running_.size()),
          .mean_latency = pace_.mean_latency(),
          .bytes_held = bytes_held_};
}

bool ReadPool::has_work() const {
  return std::ssize(running_) < pace_.in_flight() &&
         (!needed_now_.empty() || (!needed_later_.empty() && bytes_held_ < budget_bytes_));
}

/// One thread at a time is woken or started. Once it has a read, it calls for the next.
void ReadPool::wake_or_start_thread() {
  if (is_thread_coming_ || !has_work()) return;
  // The running threads will get to these within one latency, without the cost of being woken.
  if (is_remote_ && needed_now_.empty() && needed_later_.size() <= running_.size()) return;
  if (sleeping_ > 0) {
    work_added_.notify_one();
  } else {
    try {
      start_thread("feedline-read", [pool = shared_from_this()] { pool->serve(); }).detach();
      ++threads_;
    } catch (const std::exception&) {
      if (threads_ == 0) throw;
      return;  // The threads that exist will do the work.
    }
  }
  is_thread_coming_ = true;
}

void ReadPool::advance_pace() {
  const Clock::time_point now = Clock::now();
  pace_.advance(now, static_cast<int>(running_.size()),
                running_.empty() ? Clock::duration() : now - running_.front()->began_);
}

void ReadPool::serve() {
  // Under the feeder's policy, each finished read would wait for a worker's time slice to end.
  const sched_param no_priority = {};
  pthread_setschedparam(pthread_self(), SCHED_OTHER, &no_priority);
  const MutexLock lock(mutex_);
  is_thread_coming_ = false;
  while (!is_closed_) {
    if (has_work()) {
      serve_one();
      continue;
    }
    // Sleepers are woken in turn, so under a trickle of reads none of them would ever time out.
    if (sleeping_ == 0) all_needed_ = Clock::now();
    if (Clock::now() - all_needed_ > kIdleThreadLife) break;
    ++sleeping_;
    const bool was_woken = work_added_.wait_until(mutex_, Clock::now() + kIdleThreadLife);
    --sleeping_;
    is_thread_coming_ = false;
    if (!was_woken && !has_work()) break;
  }
  --threads_;
  thread_ended_.notify_all();
}

void ReadPool::serve_one() {
  std::list<ReadPtr>& queue = needed_now_.empty() ? needed_later_ : needed_now_;
  ReadPtr read = queue.front();
  advance_pace();
  read->state_ = State::kRunning;
  read->began_ = Clock::now();
  running_.splice(running_.end(), queue, read->place_);
  wake_or_start_thread();
  const std::stop_token stop = stop_.get_token();

  mutex_.unlock();
  const ThreadUsage before = ThreadUsage::now();
  fill(*read, stop, ReadWatch(before));
  const ThreadUsage after = ThreadUsage::now();
  mutex_.lock();

  advance_pace();
  running_.erase(read->place_);
  pace_.count_read(after.time - before.time, read->bytes_);
  waited_ += after.time - before.time;
  cpu_ += after.cpu - before.cpu;
  if (read->state_ == State::kRunning) read->state_ = State::kDone;
  const std::function<void()> resume = std::exchange(read->resume_, {});
  const MutexUnlock unlocked(mutex_);
  if (resume) resume();
  read.reset();
}

void ReadPool::fill(Read& read, const std::stop_token& stop, const ReadWatch& watch) noexcept {
  const Span span(*timeline_, "read", read.index_);
  ReadCounters counters;
  const ReadContext context(stop, &counters, warnings_.get());
  const detail::ContextScope scope(context);
  bool is_fetching = false;
  try {
    check_is_done(source_.try_read(read.index_, read.sample, context));
    is_fetching = true;
    ++fetching_;
    check_is_done(fetch_located(read.sample, context));
    for (const Value& value : read.sample) read.bytes_ += value.bytes().size();
  } catch (...) {
    read.error = std::current_exception();
  }
  if (is_fetching) --fetching_;
  bytes_held_ += read.bytes_;
  count(counters);
  if (counters.from_network > 0 || watch.has_blocked()) {
    report_blocking();
  } else if (++quick_streak_ >= kQuickStreak) {
    is_slow_ = false;
  }
}

}  // namespace feedline
