#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "core/clock.h"
#include "feedline/detail/mutex.h"

namespace feedline {

/// What each of a loader's threads did when, written in the Trace Event format that Perfetto opens.
/// It holds no names of files or samples. Thread-safe, and nearly free unless it is recording.
class Timeline {
 public:
  /// Ends any earlier recording. Throws ConfigError if the file cannot be written.
  void start(const std::filesystem::path& file);
  /// Throws Error if some of the recording could not be written.
  void stop();
  bool is_recording() const { return is_recording_.load(std::memory_order_relaxed); }

  /// `name` is a literal. `number` counts rows, or is a sample's index.
  void add_span(const char* name, Clock::time_point start, std::int64_t number) noexcept;
  void add_count(const char* name, std::int64_t count) noexcept {
    if (is_recording()) add({name, Clock::now(), {}, count, 0});
  }

  /// Writes what has piled up, unless it just did. The file is whole JSON after each time, should
  /// the process die.
  void flush() noexcept;

 private:
  struct Event {
    const char* name;
    Clock::time_point start;
    Clock::time_point end;
    std::int64_t number;
    int thread;  ///< Zero for a count.
  };

  void add(const Event& event) noexcept;
  void write_pending() REQUIRES(file_mutex_);

  std::atomic<bool> is_recording_ = false;

  Mutex events_mutex_;
  std::vector<Event> events_ GUARDED_BY(events_mutex_);
  std::set<int> known_threads_ GUARDED_BY(events_mutex_);
  std::string new_thread_names_ GUARDED_BY(events_mutex_);

  Mutex file_mutex_;  // Taken before events_mutex_.
  std::ofstream file_ GUARDED_BY(file_mutex_);
  std::filesystem::path path_ GUARDED_BY(file_mutex_);
  Clock::time_point flushed_ GUARDED_BY(file_mutex_);
};

/// A stretch of this thread's time, for the timeline and for Nsight.
class Span {
 public:
  Span(Timeline& timeline, const char* name, std::int64_t number = 0);
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span();

 private:
  Timeline* timeline_;  // Null unless it was recording at the start.
  const char* name_;
  std::int64_t number_;
  Clock::time_point start_;
};

}  // namespace feedline
