// How the loader wants reads on this thread to behave. It reaches files and servers through
// sources, whose interface knows nothing of it.
#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>

namespace feedline {

struct ReadTerms {
  /// A wait for a server, memory or a lock ends soon after this is stopped, with a StorageError.
  std::stop_token stop = {};
  /// If false, a read that can tell that it would have to wait throws WouldBlock instead.
  bool may_wait = true;
  /// Remote reads count themselves here.
  std::int64_t from_network = 0;
  std::int64_t from_disk_cache = 0;
  /// Spent waiting for a source or an op that is not thread-safe.
  std::chrono::nanoseconds lock_wait = {};
};

/// No std::exception, so that it passes through a source's handlers.
struct WouldBlock {};

/// Makes `terms` this thread's while it lives.
class ReadScope {
 public:
  explicit ReadScope(ReadTerms& terms);
  ReadScope(const ReadScope&) = delete;
  ReadScope& operator=(const ReadScope&) = delete;
  ~ReadScope();

 private:
  ReadTerms* outer_;
};

/// Those of this thread's innermost scope, or else the defaults.
ReadTerms& read_terms();

}  // namespace feedline
