// The stand-in's state. One lock guards all of it.
#pragma once

#include <condition_variable>
#include <deque>
#include <limits>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <set>
#include <tuple>

#include "cuda/stand_in/fake_cuda.h"

namespace fake {

/// A vector clock: how many operations of each stream are known to come first.
using Clock = std::map<const CUstream_st*, std::uint64_t>;

struct Operation {
  Clock after;
  std::optional<Gate> gate;
  std::function<void()> run;
};

}  // namespace fake

struct CUstream_st {
  int device = 0;
  bool blocking = false;
  bool destroyed = false;
  std::optional<int> captured = {};  ///< Counts the graph's operations while it captures.
  fake::Clock clock = {};            ///< Of its last operation.
  std::uint64_t done = 0;
  std::deque<fake::Operation> queue = {};
};

struct CUevent_st {
  int device = 0;
  bool sleeps = false;
  bool destroyed = false;
  bool captured = false;
  std::optional<fake::Clock> clock = {};  ///< Absent until it is recorded.
};

namespace fake {

using Lock = std::unique_lock<std::mutex>;

inline constexpr int kPinned = -1;  ///< In place of a device.

struct Range {
  const void* start;
  std::size_t bytes;
  bool written;
};

struct Allocation {
  int device;
  std::size_t bytes;
  /// The latest operation of each stream on each range: (stream, start, bytes, written).
  std::map<std::tuple<const CUstream_st*, const char*, std::size_t, bool>, std::uint64_t> uses = {};
};

/// Thrown inside a call, to make it return a status.
struct Refusal {
  cudaError_t status;
};

struct Thread : ThreadState {
  std::map<std::string, int> calls;
  std::map<int, CUstream_st*> streams;  ///< Its per-thread stream on each device.
};

struct Failure {
  cudaError_t status;
  int spared;
  int times;
};

/// Its methods need the lock.
class World {
 public:
  explicit World(const Machine& setup) : machine(setup), delays_(setup.seed) {}

  Thread& thread();
  /// The current context's device. As in CUDA, a thread that has none gets one on GPU 0.
  int device();
  /// Notes a violation, and fails the call.
  [[noreturn]] void refuse(cudaError_t status, const std::string& violation);
  /// For the calls that CUDA forbids while a graph is captured.
  void require_relaxed_if_capturing(const char* call);

  CUstream_st& make_stream(int device, bool blocking);
  /// Resolves the special handles on `device`.
  CUstream_st& stream(cudaStream_t handle, int device);
  /// Whether `stream` is the legacy one, and a stream that it would wait for is capturing.
  bool would_join_capture(const CUstream_st& stream);
  /// Queues `operation`, which touches `ranges`. False if it went into a graph instead.
  bool enqueue(CUstream_st& stream, Operation operation, const std::vector<Range>& ranges = {});
  /// Sleeps until the work has been done, after which it is ordered before all that is queued.
  void synchronize(Lock& lock, const Clock& clock);
  bool is_idle() const;

  void* allocate(int device, std::size_t bytes);
  /// The allocation that holds all of `range`, or null.
  Allocation* allocation_of(const Range& range);
  /// Notes a violation, and returns false, if `range` has a conflicting use that is not in `clock`.
  /// With `only`, the uses of other streams are ignored.
  bool check_order(const Range& range, const Clock& clock, const std::string& violation,
                   const CUstream_st* only = nullptr);
  /// Of pinned memory for kPinned, else of all GPUs.
  std::size_t allocated_bytes(int device) const;
  std::size_t free_bytes(int device) const;

  Machine machine;
  std::set<int> contexts;
  std::deque<CUevent_st> events;
  std::map<const char*, Allocation> allocations;
  Clock host;  ///< What some thread has waited for.

  std::set<Gate> shut_gates;
  std::map<std::string, Failure> failures;
  std::map<std::string, std::function<void()>> hooks;
  std::size_t pinned_limit = kTotalBytes;
  std::size_t device_limit = kTotalBytes;

  std::map<std::string, int> calls;
  std::set<std::string> violations;
  std::size_t uploaded_bytes = 0;
  int handles = 0;
  int sleepers = 0;

 private:
  CUstream_st& legacy_stream(int device);
  void work(CUstream_st& stream);

  std::minstd_rand delays_;
  std::deque<CUstream_st> streams_;
  std::map<int, CUstream_st*> legacy_streams_;
  std::map<int, Thread> threads_;
};

Lock lock_world();
World& world();
void notify_change();
/// Aborts, with `what` as the reason, if it takes so long that it must be a hang.
void wait_until(Lock& lock, const char* what, const std::function<bool()>& condition);

/// Runs an entry point under the lock: counts it, and lets hooks and injected failures act first.
cudaError_t call(const char* name, const std::function<void(Lock&)>& body);

}  // namespace fake
