#include "cuda/stand_in/world.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <thread>

namespace fake {
namespace {

constexpr std::chrono::seconds kHang(120);
constexpr unsigned kLongestDelayMicroseconds = 150;
constexpr std::size_t kAlignment = 256;
constexpr int kUnwritten = 0xcd;

/// What survives reset(). It is never destroyed, since streams may run on past main.
struct Process {
  std::mutex mutex;
  std::condition_variable changed;
  std::optional<World> world{Machine{}};
  pid_t id = getpid();
  std::atomic<int> calls_since_fork = 0;
  std::atomic<bool> unloading = false;
  std::vector<std::function<void()>> late_actions;
};

Process& process() {
  static Process* const instance = [] {
    std::ignore = std::atexit([] {
      process().unloading = true;
      for (const auto& action : process().late_actions) action();
    });
    return new Process;
  }();
  return *instance;
}

void merge(Clock& into, const Clock& from) {
  for (const auto& [stream, count] : from) into[stream] = std::max(into[stream], count);
}

bool is_done(const Clock& clock) {
  return std::all_of(clock.begin(), clock.end(),
                     [](const auto& entry) { return entry.first->done >= entry.second; });
}

void inject_failure(const std::string& name) {
  const auto found = world().failures.find(name);
  if (found == world().failures.end()) return;
  Failure& failure = found->second;
  if (failure.spared-- <= 0 && failure.times-- > 0) throw Refusal{failure.status};
}

}  // namespace

Lock lock_world() {
  return Lock(process().mutex);
}

World& world() {
  return *process().world;  // NOLINT(bugprone-unchecked-optional-access): it is never empty.
}

void notify_change() {
  process().changed.notify_all();
}

void wait_until(Lock& lock, const char* what, const std::function<bool()>& condition) {
  if (process().changed.wait_for(lock, kHang, condition)) return;
  std::cerr << "The stand-in for CUDA gave up waiting for " << what << "\n";
  std::abort();
}

void reset(const Machine& machine) {
  Lock lock = lock_world();
  wait_until(lock, "its streams", [] { return world().is_idle(); });
  for (const auto& entry : world().allocations) std::free(const_cast<char*>(entry.first));
  process().world.emplace(machine);
}

cudaError_t call(const char* name, const std::function<void(Lock&)>& body) {
  if (getpid() != process().id) {
    ++process().calls_since_fork;
    return cudaErrorInitializationError;
  }
  if (process().unloading) {
    std::cerr << name << " was called after the runtime had unloaded\n";
    std::_Exit(EXIT_FAILURE);
  }
  Lock lock = lock_world();
  if (const auto hook = world().hooks.extract(name)) {
    lock.unlock();
    hook.mapped()();
    lock.lock();
  }
  for (const char* counted : {name, ""}) {
    ++world().calls[counted];
    ++world().thread().calls[counted];
  }
  try {
    inject_failure(name);
    inject_failure("");
    body(lock);
    return cudaSuccess;
  } catch (const Refusal& refusal) {
    return world().thread().last_error = refusal.status;
  }
}

Thread& World::thread() {
  static std::atomic<int> count = 0;
  thread_local const int number = count++;  // Unlike a thread's id, it is never reused.
  return threads_[number];
}

int World::device() {
  std::vector<int>& stack = thread().contexts;
  if (stack.empty()) stack.push_back(0);
  contexts.insert(stack.back());
  return stack.back();
}

void World::refuse(cudaError_t status, const std::string& violation) {
  violations.insert(violation);
  throw Refusal{status};
}

void World::require_relaxed_if_capturing(const char* call) {
  if (thread().capture_mode == cudaStreamCaptureModeRelaxed) return;
  if (std::any_of(streams_.begin(), streams_.end(),
                  [](const CUstream_st& stream) { return stream.captured.has_value(); })) {
    refuse(cudaErrorStreamCaptureUnsupported, std::string(call) + " broke a graph capture");
  }
}

CUstream_st& World::make_stream(int device, bool blocking) {
  return streams_.emplace_back(CUstream_st{device, blocking});
}

CUstream_st& World::legacy_stream(int device) {
  CUstream_st*& legacy = legacy_streams_[device];
  if (legacy == nullptr) legacy = &make_stream(device, true);
  return *legacy;
}

CUstream_st& World::stream(cudaStream_t handle, int device) {
  if (handle == nullptr || handle == cudaStreamLegacy) return legacy_stream(device);
  if (handle == cudaStreamPerThread) {
    CUstream_st*& own = thread().streams[device];
    if (own == nullptr) own = &make_stream(device, true);
    return *own;
  }
  if (handle->destroyed) refuse(cudaErrorInvalidResourceHandle, "a destroyed stream was used");
  return *handle;
}

bool World::would_join_capture(const CUstream_st& stream) {
  return &stream == &legacy_stream(stream.device) &&
         std::any_of(streams_.begin(), streams_.end(), [&](const CUstream_st& other) {
           return other.captured && other.blocking && other.device == stream.device;
         });
}

bool World::enqueue(CUstream_st& stream, Operation operation, const std::vector<Range>& ranges) {
  if (would_join_capture(stream)) {
    refuse(cudaErrorStreamCaptureImplicit, "the legacy stream broke a graph capture");
  }
  if (stream.captured) {
    ++*stream.captured;
    return false;
  }
  Clock& after = operation.after;
  merge(after, host);
  merge(after, stream.clock);
  // The legacy stream and the blocking ones wait for each other.
  const CUstream_st& legacy = legacy_stream(stream.device);
  if (stream.blocking) merge(after, legacy.clock);
  for (const CUstream_st& other : streams_) {
    if (&stream == &legacy && other.blocking && other.device == stream.device) {
      merge(after, other.clock);
    }
  }

  for (const Range& range : ranges) {
    if (allocation_of(range) == nullptr) refuse(cudaErrorInvalidValue, "an access out of bounds");
    check_order(range, after,
                range.written ? "a write is not ordered after an earlier use"
                              : "a read is not ordered after its write");
  }
  stream.clock = after;
  const std::uint64_t number = ++stream.clock[&stream];
  for (const auto& [start, bytes, written] : ranges) {
    allocation_of({start, bytes, written})
        ->uses[{&stream, static_cast<const char*>(start), bytes, written}] = number;
  }
  stream.queue.push_back(std::move(operation));
  if (stream.queue.size() == 1) std::thread([this, &stream] { work(stream); }).detach();
  return true;
}

void World::work(CUstream_st& stream) {
  Lock lock = lock_world();
  for (; !stream.queue.empty(); stream.queue.pop_front()) {
    const Operation& operation = stream.queue.front();
    wait_until(lock, "a gate or another stream", [&] {
      return is_done(operation.after) && !(operation.gate && shut_gates.contains(*operation.gate));
    });
    if (operation.run) {
      const std::chrono::microseconds delay(delays_() % kLongestDelayMicroseconds);
      lock.unlock();
      std::this_thread::sleep_for(delay);
      operation.run();
      lock.lock();
    }
    ++stream.done;
    notify_change();
  }
}

void World::synchronize(Lock& lock, const Clock& clock) {
  ++sleepers;
  wait_until(lock, "an event", [&] { return is_done(clock); });
  --sleepers;
  merge(host, clock);
}

bool World::is_idle() const {
  return std::all_of(streams_.begin(), streams_.end(),
                     [](const CUstream_st& stream) { return stream.queue.empty(); });
}

void* World::allocate(int device, std::size_t bytes) {
  if (bytes + allocated_bytes(device) > (device == kPinned ? pinned_limit : device_limit)) {
    throw Refusal{cudaErrorMemoryAllocation};
  }
  void* memory = std::aligned_alloc(kAlignment, (bytes / kAlignment + 1) * kAlignment);
  std::memset(memory, kUnwritten, bytes);
  allocations.emplace(static_cast<char*>(memory), Allocation{device, bytes});
  return memory;
}

Allocation* World::allocation_of(const Range& range) {
  const auto* start = static_cast<const char*>(range.start);
  auto found = allocations.upper_bound(start);
  if (found == allocations.begin()) return nullptr;
  --found;
  return start + range.bytes <= found->first + found->second.bytes ? &found->second : nullptr;
}

bool World::check_order(const Range& range, const Clock& clock, const std::string& violation,
                        const CUstream_st* only) {
  const auto* start = static_cast<const char*>(range.start);
  for (const auto& [use, number] : allocation_of(range)->uses) {
    const auto& [stream, used, bytes, written] = use;
    const bool overlaps = used < start + range.bytes && start < used + bytes;
    if (!overlaps || !(written || range.written) || (only != nullptr && stream != only)) continue;
    if (const auto known = clock.find(stream); known == clock.end() || known->second < number) {
      violations.insert(violation);
      return false;
    }
  }
  return true;
}

std::size_t World::allocated_bytes(int device) const {
  std::size_t bytes = 0;
  for (const auto& [start, allocation] : allocations) {
    if ((allocation.device == kPinned) == (device == kPinned)) bytes += allocation.bytes;
  }
  return bytes;
}

std::size_t World::free_bytes(int device) const {
  return device_limit - std::min(device_limit, allocated_bytes(device));
}

}  // namespace fake

void fake_after_unloading(void (*function)(void*), void* argument) {
  fake::process().late_actions.emplace_back([=] { function(argument); });
}

int fake_calls_since_fork() {
  return fake::process().calls_since_fork;
}
