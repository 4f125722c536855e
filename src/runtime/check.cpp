// Plain threads, not oneTBB's: they block on reads, and there is no batch to wait for. Each keeps
// its own counts, and adds them to the total when it ends.
#include "feedline/check.h"

#include <algorithm>
#include <atomic>

#include "core/failures.h"
#include "core/threads.h"
#include "core/warning_queue.h"
#include "feedline/detail/mutex.h"
#include "feedline/detail/waiting.h"
#include "pipeline/inspector.h"
#include "runtime/reading/sample_reader.h"
#include "runtime/tuning/process_limits.h"

namespace feedline {
namespace {

int checked_threads(const CheckOptions& options) {
  constexpr int kMost = 1024;
  const int threads = options.threads.value_or(std::min(thread_budget(read_cpu_limits()), kMost));
  if (threads >= 1 && threads <= kMost) return threads;
  throw ConfigError(concat("threads must be from 1 to ", kMost, ", or left out, not ", threads));
}

template <typename Counts>
void add_counts(const Counts& part, Counts& total) {
  for (const auto& [key, count] : part) total[key] += count;
}

void add(const CheckReport& part, CheckReport& total) {
  total.errors.insert(total.errors.end(), part.errors.begin(), part.errors.end());
  total.bytes += part.bytes;
  total.oriented += part.oriented;
  total.seconds += part.seconds;
  add_counts(part.sample_rates, total.sample_rates);
  add_counts(part.formats, total.formats);
  add_counts(part.sizes, total.sizes);
  add_counts(part.labels, total.labels);
  add_counts(part.mask_pixels, total.mask_pixels);
}

}  // namespace

class Check::Work {
 public:
  Work(AnySource source, int threads, const DecodeOptions& decode)
      : source_(std::move(source)),
        pipeline_(source_->schema(), {Decode(decode)}, Layout::kNCHW, "", nullptr, {},
                  surveyed_samples(*source_), Pipeline::Purpose::kInspection),
        size_(source_->size()) {
    total_.samples = size_;
    const MutexLock lock(mutex_);
    threads_ = start_threads("feedline-check", std::min<std::int64_t>(threads, size_),
                             [this] { run(stop_.get_token()); });
    running_ = std::ssize(threads_);
  }
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  ~Work() { cancel(); }

  std::int64_t done() const { return done_; }
  void cancel() { stop_.request_stop(); }

  bool wait_for(std::chrono::nanoseconds timeout) {
    const Clock::time_point deadline =
        Clock::now() + std::min<std::chrono::nanoseconds>(timeout, std::chrono::years(1));
    MutexLock lock(mutex_);
    while (running_ > 0 && ended_.wait_until(mutex_, deadline)) continue;
    const bool has_ended = running_ <= 0;
    lock.unlock();
    warnings_.issue();
    return has_ended;
  }

  CheckReport report() {
    MutexLock lock(mutex_);
    while (running_ > 0) ended_.wait(mutex_);
    lock.unlock();
    warnings_.issue();
    lock.lock();
    if (failure_) std::rethrow_exception(failure_);
    if (done_ < size_) throw Error("the check was cancelled, so it has no report");
    std::sort(total_.errors.begin(), total_.errors.end(),
              [](const DataError& a, const DataError& b) { return a.index() < b.index(); });
    return total_;
  }

 private:
  void run(const std::stop_token& stop) noexcept {
    const detail::ContextScope scope(ReadContext(stop, nullptr, &warnings_));
    try {
      const CheckReport part = inspect_until_done(stop);
      const MutexLock lock(mutex_);
      add(part, total_);
    } catch (...) {
      const MutexLock lock(mutex_);
      // A later failure may only be the cancelling's doing.
      if (stop_.request_stop()) failure_ = std::current_exception();
    }
    const MutexLock lock(mutex_);
    --running_;
    ended_.notify_all();
  }

  CheckReport inspect_until_done(const std::stop_token& stop) {
    CheckReport part;
    Sample sample(pipeline_.schema());
    const auto inspector = std::make_unique<Inspector>(pipeline_);
    for (std::int64_t index = next_++; index < size_ && !stop.stop_requested(); index = next_++) {
      try {
        read_sample(*source_, index, sample);
        inspector->inspect(sample, part);
      } catch (...) {
        const std::exception_ptr thrown = std::current_exception();
        const DataError named(source_->name(index), index, cause_of(thrown));
        if (!is_fault_of_sample(thrown)) throw_blameless(thrown, named);
        source_->discard(index);
        part.errors.push_back(named);
      }
      for (Value& value : sample) value.clear();
      ++done_;
    }
    return part;
  }

  const AnySource source_;
  const Pipeline pipeline_;
  const std::int64_t size_;
  std::atomic<std::int64_t> next_ = 0;
  std::atomic<std::int64_t> done_ = 0;
  std::stop_source stop_;
  WarningQueue warnings_;

  Mutex mutex_;
  CondVar ended_;
  std::int64_t running_ GUARDED_BY(mutex_) = 0;
  CheckReport total_ GUARDED_BY(mutex_);
  std::exception_ptr failure_ GUARDED_BY(mutex_);  // Of the check itself, such as an outage.

  std::vector<std::jthread> threads_;  // Last, so that they end first.
};

Check::Check(AnySource source, const CheckOptions& options)
    : work_(std::make_unique<Work>(std::move(source), checked_threads(options), options.decode)) {}
Check::Check(Check&&) noexcept = default;
Check& Check::operator=(Check&&) noexcept = default;
Check::~Check() = default;

std::int64_t Check::samples_done() const {
  return work_->done();
}

void Check::cancel() {
  work_->cancel();
}

bool Check::wait_for(std::chrono::nanoseconds timeout) const {
  return work_->wait_for(timeout);
}

CheckReport Check::report() const {
  return work_->report();
}

}  // namespace feedline
