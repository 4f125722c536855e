// The rows that wait for a loader's worker processes. The loader's threads add them and wait for
// them without the GIL. Python threads take them in runs, and bring back the results.
#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "callbacks.h"
#include "feedline/detail/mutex.h"
#include "feedline/sample.h"

namespace feedline::python {

/// A source or a Map, as the workers know it.
struct Target {
  std::size_t number;
  Callback raise;  ///< Raises its argument, so that it is treated as if the target had.
};

/// One call of a target. It owns all that it needs, so whoever wants it may leave at any time.
struct Task {
  Task(Target called, std::uint64_t index_or_key, std::shared_ptr<const Schema> output_fields)
      : target(std::move(called)),
        argument(index_or_key),
        output_schema(std::move(output_fields)),
        output(*output_schema) {}

  Target target;
  std::uint64_t argument;  ///< A source's index, or the key of a Map's generator.
  Schema input_schema;
  std::optional<Sample> input;  ///< For a Map.
  std::shared_ptr<const Schema> output_schema;
  // These two belong to the thread that took the task, until it is finished.
  Sample output;
  std::exception_ptr error;
  // The queue's mutex guards these.
  bool is_finished = false;
  CondVar finished;
};

using Run = std::vector<std::shared_ptr<Task>>;

/// Thread-safe. collect() and take() wait, so call them without the GIL.
class TaskQueue {
 public:
  TaskQueue(int workers, std::size_t targets) : workers_(workers), costs_(targets) {}

  /// A task that is dropped before its turn is never run.
  void add(const std::shared_ptr<Task>& task);
  bool is_finished(const Task& task);
  /// Waits for the task, and moves its result into `sample`. Throws what it threw, StorageError if
  /// `context` is cancelled, or DeviceError if the queue has ended.
  void collect(Task& task, Sample& sample, const ReadContext& context);

  /// Waits for tasks, and takes about one worker's share of them. It is empty once the queue has
  /// ended.
  Run take();
  /// Notes how long a target's calls have lately taken, each, by which runs are sized.
  void note_cost(std::size_t target, double seconds);
  void finish(const Run& run);

  /// Fails all tasks that are not finished, and later ones. The first reason counts.
  void end(const std::string& reason);

 private:
  /// In seconds. A run should be worth its messages, and short enough to keep the workers even.
  static constexpr double kShortestRun = 0.002;
  static constexpr double kLongestRun = 0.03;

  struct Waiting {
    std::weak_ptr<Task> task;
    std::size_t target;
  };
  struct Cost {
    double seconds = kLongestRun;
    std::int64_t waiting = 0;  ///< How many of the target's tasks.
  };

  const int workers_;
  Mutex mutex_;
  CondVar added_;
  std::deque<Waiting> waiting_ GUARDED_BY(mutex_);
  std::vector<Cost> costs_ GUARDED_BY(mutex_);
  std::optional<std::string> end_reason_ GUARDED_BY(mutex_);
};

}  // namespace feedline::python
