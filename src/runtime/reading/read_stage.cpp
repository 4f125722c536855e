#include "runtime/reading/read_stage.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <utility>

#include "core/text.h"
#include "core/threads.h"
#include "io/fetch.h"
#include "runtime/reading/read_pace.h"
#include "runtime/stats/gauges.h"
#include "runtime/stats/thread_usage.h"

namespace feedline {
namespace {

constexpr std::chrono::seconds kIdleThreadLife(10);
/// After so many quick reads in a row, the workers take over again.
constexpr int kQuickStreak = 2048;
/// How long close() waits for a thread that is stuck on a file.
constexpr std::chrono::milliseconds kClosingPatience(300);

}  // namespace

class ReadStage::Read {
 public:
  enum class State : std::uint8_t { kNeededLater, kNeededNow, kRunning, kDone, kCancelled };

  /// What a read needs even if it outlives the stage.
  struct Common {
    Schema schema;
    std::atomic<std::size_t> bytes_held = 0;
  };

  Read(std::shared_ptr<Common> shared, std::int64_t at)
      : common(std::move(shared)), index(at), sample(common->schema) {}
  Read(const Read&) = delete;
  Read& operator=(const Read&) = delete;
  ~Read() { common->bytes_held -= bytes; }

  bool is_over() const { return state == State::kDone || state == State::kCancelled; }

  std::shared_ptr<Common> common;
  std::int64_t index;
  // Its thread's until the state is kDone.
  Sample sample;
  std::exception_ptr error;
  std::size_t bytes = 0;
  // Guarded by the pool's mutex, until the read is over.
  State state = State::kCancelled;
  std::list<Ticket>::iterator place;  // In the one list that its state names.
  Clock::time_point started;
  std::function<void()> resume;
};

/// No ticket is dropped under its mutex, since a read's error may need Python's lock to go.
class ReadStage::Pool : public std::enable_shared_from_this<Pool> {
 public:
  using Lock = std::unique_lock<std::mutex>;
  using State = Read::State;

  Pool(const Source& source, int most_in_flight, std::size_t budget_bytes,
       std::shared_ptr<Timeline> timeline, std::shared_ptr<WarningQueue> warnings)
      : is_enabled(most_in_flight > 0),
        source_(source),
        budget_bytes_(budget_bytes),
        timeline_(std::move(timeline)),
        warnings_(std::move(warnings)),
        pace_(std::max(1, most_in_flight), budget_bytes) {
    common_->schema = source.schema();
  }

  void report_blocking() {
    quick_streak_ = 0;
    is_slow = is_enabled;
  }

  void count(const ReadTerms& terms) {
    if (terms.from_network > 0) from_network_ += terms.from_network;
    if (terms.from_disk_cache > 0) from_disk_cache_ += terms.from_disk_cache;
    if (terms.lock_wait.count() > 0) lock_wait_ += terms.lock_wait;
  }

  Ticket start(std::int64_t index, Need need, const std::stop_token& era) {
    Ticket read = std::make_shared<Read>(common_, index);
    const Lock lock(mutex_);
    if (closed_ || era.stop_requested()) return read;
    std::list<Ticket>& queue = need == Need::kNow ? needed_now_ : needed_later_;
    read->place = queue.insert(queue.end(), read);
    read->state = need == Need::kNow ? State::kNeededNow : State::kNeededLater;
    add_a_hand();
    return read;
  }

  bool await(const Ticket& read, std::function<void()> resume) {
    const Lock lock(mutex_);
    if (read->is_over()) return true;
    // It may be held up by the budget, which only taking samples frees.
    if (read->state == State::kNeededLater) {
      needed_now_.splice(needed_now_.end(), needed_later_, read->place);
      read->state = State::kNeededNow;
    }
    add_a_hand();
    read->resume = std::move(resume);
    return false;
  }

  std::int64_t tend(double samples_per_second) {
    const Lock lock(mutex_);
    if (samples_per_second > 0) pace_.set_demand(samples_per_second);
    advance_pace();
    add_a_hand();
    timeline_->add_count("reads in flight", std::ssize(running_));
    return is_slow ? pace_.samples_ahead() : 0;
  }

  /// It allocates nothing, since it is what follows a lack of memory.
  void cancel() noexcept {
    std::list<Ticket> unstarted;
    Lock lock(mutex_);
    stop_.request_stop();
    unstarted.splice(unstarted.end(), needed_now_);
    unstarted.splice(unstarted.end(), needed_later_);
    for (const std::list<Ticket>* reads : {&unstarted, &running_}) {
      for (const Ticket& read : *reads) {
        if (!read->is_over()) read->state = State::kCancelled;  // Or a worker may be reading it.
      }
    }
    for (const Ticket& read : unstarted) resume_waiter(*read, lock);
    const auto has_waiter = [](const Ticket& read) { return read->is_over() && read->resume; };
    while (true) {  // Reads leave that list whenever the lock is released.
      const auto found = std::find_if(running_.begin(), running_.end(), has_waiter);
      if (found == running_.end()) break;
      resume_waiter(**found, lock);
    }
  }

  std::stop_token stop_token() {
    const Lock lock(mutex_);
    if (stop_.stop_requested() && !closed_) stop_ = {};
    return stop_.get_token();
  }

  void close() {
    Lock lock(mutex_);
    if (std::exchange(closed_, true)) return;
    lock.unlock();
    cancel();
    work_.notify_all();
    lock.lock();
    // A thread that is fetching needs nothing of the loader's, and may be left behind.
    do {
      left_.wait_for(lock, kClosingPatience, [&] { return threads_ == 0; });
    } while (threads_ != fetching_);
  }

  ReadTotals totals() {
    const Lock lock(mutex_);
    return {waited_,
            cpu_,
            lock_wait_.total(),
            from_network_,
            from_disk_cache_,
            static_cast<int>(running_.size()),
            pace_.mean_latency(),
            common_->bytes_held};
  }

  const bool is_enabled;
  std::atomic<bool> is_slow = false;

 private:
  static void resume_waiter(Read& read, Lock& lock) {
    const std::function<void()> resume = std::exchange(read.resume, {});
    if (!resume) return;
    lock.unlock();
    resume();
    lock.lock();
  }

  bool has_work() const {
    return std::ssize(running_) < pace_.in_flight() &&
           (!needed_now_.empty() ||
            (!needed_later_.empty() && common_->bytes_held < budget_bytes_));
  }

  /// One thread at a time is woken or started. Once it has a read, it calls for the next.
  void add_a_hand() {
    if (hand_is_coming_ || !has_work()) return;
    if (sleeping_ > 0) {
      work_.notify_one();
    } else {
      try {
        start_thread("feedline-read", [pool = shared_from_this()] { pool->serve(); }).detach();
        ++threads_;
      } catch (const std::exception&) {
        if (threads_ == 0) throw;
        return;  // Those that there are will do.
      }
    }
    hand_is_coming_ = true;
  }

  void advance_pace() {
    const Clock::time_point now = Clock::now();
    pace_.advance(now, static_cast<int>(running_.size()),
                  running_.empty() ? Clock::duration() : now - running_.front()->started);
  }

  void serve() {
    // Under the feeder's policy, each finished read would wait for a worker's time slice to end.
    const sched_param no_priority = {};
    pthread_setschedparam(pthread_self(), SCHED_OTHER, &no_priority);
    const WarningScope warnings(*warnings_);
    Lock lock(mutex_);
    hand_is_coming_ = false;
    while (!closed_) {
      if (has_work()) {
        serve_one(lock);
        continue;
      }
      // Sleepers are woken in turn, so under a trickle of reads none of them would ever time out.
      if (sleeping_ == 0) all_needed_ = Clock::now();
      if (Clock::now() - all_needed_ > kIdleThreadLife) break;
      ++sleeping_;
      const bool was_woken = work_.wait_for(lock, kIdleThreadLife) == std::cv_status::no_timeout;
      --sleeping_;
      hand_is_coming_ = false;
      if (!was_woken && !has_work()) break;
    }
    --threads_;
    left_.notify_all();
  }

  void serve_one(Lock& lock) {
    std::list<Ticket>& queue = needed_now_.empty() ? needed_later_ : needed_now_;
    Ticket read = queue.front();
    run(read, queue, lock);
    if (read->state == State::kRunning) read->state = State::kDone;
    const std::function<void()> resume = std::exchange(read->resume, {});
    lock.unlock();
    if (resume) resume();
    read.reset();
    lock.lock();
  }

  void run(const Ticket& read, std::list<Ticket>& queue, Lock& lock) {
    advance_pace();
    read->state = State::kRunning;
    read->started = Clock::now();
    running_.splice(running_.end(), queue, read->place);
    add_a_hand();
    ReadTerms terms = {.stop = stop_.get_token()};
    const ReadScope scope(terms);
    lock.unlock();

    const ThreadUsage before = ThreadUsage::now();
    const ReadWatch watch;
    fill(*read);
    const bool has_blocked = watch.has_blocked();
    const ThreadUsage after = ThreadUsage::now();
    count(terms);
    if (has_blocked || terms.from_network > 0) {
      report_blocking();
    } else if (++quick_streak_ >= kQuickStreak) {
      is_slow = false;
    }

    lock.lock();
    advance_pace();
    running_.erase(read->place);
    pace_.count_read(after.time - before.time, read->bytes);
    waited_ += after.time - before.time;
    cpu_ += after.cpu - before.cpu;
  }

  void fill(Read& read) noexcept {
    const Span span(*timeline_, "read", read.index);
    try {
      source_.read(read.index, read.sample);
    } catch (...) {
      read.error = std::current_exception();
      return;
    }
    ++fetching_;
    try {
      fetch_located(read.sample);
      for (const Value& value : read.sample) read.bytes += value.bytes().size();
    } catch (...) {
      read.error = std::current_exception();
    }
    --fetching_;
    common_->bytes_held += read.bytes;
  }

  const Source& source_;
  const std::size_t budget_bytes_;
  const std::shared_ptr<Timeline> timeline_;
  const std::shared_ptr<WarningQueue> warnings_;
  const std::shared_ptr<Read::Common> common_ = std::make_shared<Read::Common>();
  std::atomic<int> quick_streak_ = 0;
  std::atomic<int> fetching_ = 0;
  std::atomic<std::int64_t> from_network_ = 0;
  std::atomic<std::int64_t> from_disk_cache_ = 0;
  TimeSum lock_wait_;

  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable left_;
  // A read stands in only one of these at a time, so that none keeps its bytes once it is over.
  // Each has its oldest first.
  std::list<Ticket> needed_now_;
  std::list<Ticket> needed_later_;
  std::list<Ticket> running_;
  ReadPace pace_;
  std::stop_source stop_;
  int threads_ = 0;
  int sleeping_ = 0;
  Clock::time_point all_needed_;  // When a thread last found no other asleep.
  bool hand_is_coming_ = false;
  bool closed_ = false;
  Clock::duration waited_ = {};
  Clock::duration cpu_ = {};
};

ReadStage::ReadStage(const Source& source, int most_in_flight, std::size_t budget_bytes,
                     std::shared_ptr<Timeline> timeline, std::shared_ptr<WarningQueue> warnings)
    : pool_(std::make_shared<Pool>(source, most_in_flight, budget_bytes, std::move(timeline),
                                   std::move(warnings))) {}

bool ReadStage::is_enabled() const {
  return pool_->is_enabled;
}

bool ReadStage::is_slow() const {
  return pool_->is_slow;
}

void ReadStage::report_blocking() {
  pool_->report_blocking();
}

void ReadStage::count(const ReadTerms& terms) {
  pool_->count(terms);
}

ReadStage::Ticket ReadStage::start(std::int64_t index, Need need, const std::stop_token& era) {
  return pool_->start(index, need, era);
}

bool ReadStage::await(const Ticket& read, std::function<void()> resume) {
  return pool_->await(read, std::move(resume));
}

Sample& ReadStage::result(const Ticket& read) {
  if (read->state == Read::State::kCancelled) throw StorageError("its read was cancelled");
  if (read->error) std::rethrow_exception(read->error);
  return read->sample;
}

std::int64_t ReadStage::tend(double samples_per_second) {
  return pool_->tend(samples_per_second);
}

void ReadStage::cancel() {
  pool_->cancel();
}

std::stop_token ReadStage::stop_token() const {
  return pool_->stop_token();
}

void ReadStage::close() {
  pool_->close();
}

ReadTotals ReadStage::totals() const {
  return pool_->totals();
}

}  // namespace feedline
