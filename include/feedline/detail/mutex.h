// A mutex whose use Clang's thread-safety analysis checks. Other compilers ignore the annotations.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#ifdef __clang__
#define FEEDLINE_ANNOTATE(attribute) __attribute__((attribute))
#else
#define FEEDLINE_ANNOTATE(attribute)
#endif

#define GUARDED_BY(mutex) FEEDLINE_ANNOTATE(guarded_by(mutex))
#define PT_GUARDED_BY(mutex) FEEDLINE_ANNOTATE(pt_guarded_by(mutex))
#define REQUIRES(...) FEEDLINE_ANNOTATE(requires_capability(__VA_ARGS__))
#define EXCLUDES(...) FEEDLINE_ANNOTATE(locks_excluded(__VA_ARGS__))
#define ACQUIRE(...) FEEDLINE_ANNOTATE(acquire_capability(__VA_ARGS__))
#define RELEASE(...) FEEDLINE_ANNOTATE(release_capability(__VA_ARGS__))
#define NO_THREAD_SAFETY_ANALYSIS FEEDLINE_ANNOTATE(no_thread_safety_analysis)

namespace feedline {

class FEEDLINE_ANNOTATE(capability("mutex")) Mutex {
 public:
  void lock() ACQUIRE() { mutex_.lock(); }
  void unlock() RELEASE() { mutex_.unlock(); }
  /// Tells the analysis what it cannot see, as inside a lambda.
  void assume_held() const FEEDLINE_ANNOTATE(assert_capability(this)) {}

 private:
  friend class CondVar;
  std::mutex mutex_;
};

/// Holds a mutex for a scope, or until unlock().
class FEEDLINE_ANNOTATE(scoped_lockable) MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ACQUIRE(mutex) : lock_(mutex) {}
  ~MutexLock() RELEASE() {}  // NOLINT(modernize-use-equals-default): it carries an annotation.

  void unlock() RELEASE() { lock_.unlock(); }
  void lock() ACQUIRE() { lock_.lock(); }

 private:
  std::unique_lock<Mutex> lock_;
};

/// Lets go of a held mutex for a scope.
class FEEDLINE_ANNOTATE(scoped_lockable) MutexUnlock {
 public:
  explicit MutexUnlock(Mutex& mutex) RELEASE(mutex) : mutex_(mutex) { mutex.unlock(); }
  MutexUnlock(const MutexUnlock&) = delete;
  MutexUnlock& operator=(const MutexUnlock&) = delete;
  ~MutexUnlock() RELEASE() { mutex_.lock(); }

 private:
  Mutex& mutex_;
};

/// Waits may end for no reason, so each belongs in a loop.
class CondVar {
 public:
  void wait(Mutex& mutex) REQUIRES(mutex) {
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    changed_.wait(lock);
    lock.release();
  }

  /// False if the deadline has passed.
  bool wait_until(Mutex& mutex, std::chrono::steady_clock::time_point deadline) REQUIRES(mutex) {
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    const std::cv_status status = changed_.wait_until(lock, deadline);
    lock.release();
    return status == std::cv_status::no_timeout;
  }

  void notify_one() { changed_.notify_one(); }
  void notify_all() { changed_.notify_all(); }

 private:
  std::condition_variable changed_;
};

}  // namespace feedline
