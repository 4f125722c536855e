#include "task_queue.h"

#include <algorithm>
#include <chrono>

#include "feedline/detail/waiting.h"

namespace feedline::python {

void TaskQueue::add(const std::shared_ptr<Task>& task) {
  const MutexLock lock(mutex_);
  if (end_reason_) return;
  waiting_.push_back({task, task->target.number});
  ++costs_.at(task->target.number).waiting;
  if (waiting_.size() == 1) added_.notify_one();
}

bool TaskQueue::is_finished(const Task& task) {
  const MutexLock lock(mutex_);
  return task.is_finished;
}

void TaskQueue::collect(Task& task, Sample& sample, const ReadContext& context) {
  using Clock = std::chrono::steady_clock;
  MutexLock lock(mutex_);
  while (!task.is_finished) {
    if (end_reason_) throw DeviceError(*end_reason_);
    const Clock::time_point start = Clock::now();
    task.finished.wait_until(mutex_, start + detail::kWaitSlice);
    const MutexUnlock unlocked(mutex_);
    context.count({.lock_wait = Clock::now() - start});
    context.check_cancelled();
  }
  lock.unlock();
  if (task.error) std::rethrow_exception(task.error);
  std::ranges::move(task.output, sample.begin());
}

Run TaskQueue::take() {
  constexpr std::size_t kMostTasks = 1024;
  Run run;
  const MutexLock lock(mutex_);
  while (run.empty() && !end_reason_) {
    if (waiting_.empty()) added_.wait(mutex_);
    double work = 0;
    for (const Cost& cost : costs_) work += cost.seconds * static_cast<double>(cost.waiting);
    double left = std::clamp(work / workers_, kShortestRun, kLongestRun);
    for (; left > 0 && run.size() < kMostTasks && !waiting_.empty(); waiting_.pop_front()) {
      Cost& cost = costs_[waiting_.front().target];
      --cost.waiting;
      if (std::shared_ptr<Task> task = waiting_.front().task.lock()) {
        run.push_back(std::move(task));
        left -= cost.seconds;
      }
    }
  }
  if (!waiting_.empty()) added_.notify_one();
  return run;
}

void TaskQueue::note_cost(std::size_t target, double seconds) {
  const MutexLock lock(mutex_);
  // Runs grow by degrees, since a few quick rows say little about the rest.
  double& expected = costs_.at(target).seconds;
  expected = std::max(seconds, expected / 4);
}

void TaskQueue::finish(const Run& run) {
  MutexLock lock(mutex_);
  for (const std::shared_ptr<Task>& task : run) task->is_finished = true;
  lock.unlock();
  for (const std::shared_ptr<Task>& task : run) task->finished.notify_one();
}

void TaskQueue::end(const std::string& reason) {
  const MutexLock lock(mutex_);
  if (!end_reason_) end_reason_ = reason;
  waiting_.clear();
  added_.notify_all();  // Those who collect notice it at the end of their slice.
}

}  // namespace feedline::python
