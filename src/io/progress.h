#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/clock.h"
#include "feedline/detail/mutex.h"

namespace feedline {

/// Is told how much of some work is done.
using ReportProgress = std::function<void(std::int64_t done, std::int64_t total)>;

/// A line on standard error that shows how far a job has come, once that has taken a second. It is
/// erased at the end. Nothing is written unless standard error is a terminal. Thread-safe.
class ProgressLine {
 public:
  /// The job has `parts` parts, which count alike.
  explicit ProgressLine(std::string title, std::size_t parts = 1);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  /// A part's share never goes down.
  void report(std::size_t part, std::int64_t done, std::int64_t total);
  void finish(std::size_t part) { report(part, 1, 1); }
  /// It must not outlive this.
  ReportProgress reporter(std::size_t part) {
    return [this, part](std::int64_t done, std::int64_t total) { report(part, done, total); };
  }

 private:
  void draw(const std::string& line) REQUIRES(mutex_);

  const std::string title_;
  const bool is_shown_;
  const Clock::time_point start_ = Clock::now();
  Mutex mutex_;
  std::vector<double> shares_ GUARDED_BY(mutex_);
  double sum_ GUARDED_BY(mutex_) = 0;
  Clock::time_point next_draw_ GUARDED_BY(mutex_);
  std::size_t width_ GUARDED_BY(mutex_) = 0;  // Of the longest line so far.
};

}  // namespace feedline
