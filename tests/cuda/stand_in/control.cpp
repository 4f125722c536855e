#include <cstring>
#include <utility>

#include "cuda/stand_in/world.h"

namespace fake {

void fail(const std::string& name, cudaError_t status, int spared, int times) {
  const Lock lock = lock_world();
  world().failures.insert_or_assign(name, Failure{status, spared, times});
}

void before(const std::string& name, std::function<void()> action) {
  const Lock lock = lock_world();
  world().hooks[name] = std::move(action);
}

void limit_memory(std::size_t pinned_bytes, std::size_t device_bytes) {
  const Lock lock = lock_world();
  world().pinned_limit = pinned_bytes;
  world().device_limit = device_bytes;
}

Usage usage() {
  const Lock lock = lock_world();
  const World& now = world();
  return {now.allocated_bytes(kPinned), now.allocated_bytes(0), now.uploaded_bytes, now.handles,
          std::vector(now.contexts.begin(), now.contexts.end())};
}

ThreadState thread_state() {
  const Lock lock = lock_world();
  return static_cast<const ThreadState&>(world().thread());
}

int nvml_call(const char* name) {
  return call(name, [](Lock&) {});
}

int nvml_find(const char* bus_address, std::size_t** free_bytes) {
  return call("nvmlDeviceGetHandleByPciBusId", [&](Lock&) {
    *free_bytes = &world().machine.free_bytes.at(std::stoi(std::strchr(bus_address, ':') + 1));
  });
}

}  // namespace fake

using fake::Lock;
using fake::lock_world;
using fake::world;

void fake_set_gate(fake::Gate gate, bool shut) {
  const Lock lock = lock_world();
  world().shut_gates.erase(gate);
  if (shut) world().shut_gates.insert(gate);
  fake::notify_change();
}

void fake_wait_until_idle() {
  Lock lock = lock_world();
  fake::wait_until(lock, "its streams", [] { return world().is_idle(); });
}

int fake_sleepers() {
  const Lock lock = lock_world();
  return world().sleepers;
}

int fake_calls(const char* name) {
  const Lock lock = lock_world();
  return world().calls[name];
}

int fake_calls_on_this_thread(const char* name) {
  const Lock lock = lock_world();
  return world().thread().calls[name];
}

const char* fake_take_violations() {
  const Lock lock = lock_world();
  static std::string text;
  text.clear();
  for (const std::string& line : std::exchange(world().violations, {})) text += line + "\n";
  return text.c_str();
}

void fake_set_free_bytes(std::size_t bytes) {
  const Lock lock = lock_world();
  world().device_limit = world().allocated_bytes(0) + bytes;
}

bool fake_has_context(int device) {
  const Lock lock = lock_world();
  return world().contexts.contains(device);
}

int fake_use_current_device() {
  const Lock lock = lock_world();
  return world().device();
}

void fake_set_device(int device) {
  const Lock lock = lock_world();
  world().thread().contexts = {device};
  world().contexts.insert(device);
}

cudaStream_t fake_make_stream(int device, bool blocking) {
  const Lock lock = lock_world();
  return &world().make_stream(device, blocking);
}

void fake_read(int device, cudaStream_t stream, const void* from, std::size_t bytes, void* to) {
  if (bytes == 0) return;
  const Lock lock = lock_world();
  const fake::Range range = {from, bytes, false};
  const fake::Allocation* allocation = world().allocation_of(range);
  if (allocation == nullptr || allocation->device != device) {
    world().violations.insert("the trainer was given memory that is not on its GPU");
    return;
  }
  world().enqueue(world().stream(stream, device),
                  {{}, fake::Gate::kTrainer, [=] { std::memcpy(to, from, bytes); }}, {range});
}

void fake_synchronize(int device, cudaStream_t stream) {
  Lock lock = lock_world();
  CUstream_st& awaited = world().stream(stream, device);
  world().enqueue(awaited, {});
  world().synchronize(lock, fake::Clock(awaited.clock));
}

void fake_begin_capture(cudaStream_t stream) {
  const Lock lock = lock_world();
  stream->captured = 0;
}

int fake_end_capture(cudaStream_t stream) {
  const Lock lock = lock_world();
  return std::exchange(stream->captured, {}).value_or(-1);
}
