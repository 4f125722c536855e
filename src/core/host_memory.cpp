#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/scratch.h"
#include "core/tensors.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

// From here up, memory is mapped by itself, so that freeing it really returns it.
constexpr std::size_t kMapFromBytes = std::size_t{128} << 10U;

class HostStorage final : public detail::Storage {
 public:
  explicit HostStorage(Buffer buffer) : buffer_(std::move(buffer)) {}

  Device device() const override { return {}; }
  std::byte* data() const override { return buffer_.get(); }
  void make_wait(Stream /*stream*/) override {}
  void add_reader(Stream /*stream*/) override {}

  Buffer clone(const void* from, std::size_t bytes, Stream /*stream*/) override {
    return clone_to_host(from, bytes);
  }

  Buffer clone_to_host(const void* from, std::size_t bytes) override {
    Buffer copy = allocate_host(bytes);
    if (bytes > 0) std::memcpy(copy.get(), from, bytes);
    return copy;
  }

 private:
  Buffer buffer_;
};

}  // namespace

Buffer allocate_host(std::size_t bytes) {
  if (bytes < kMapFromBytes) {
    const std::size_t whole = round_up(std::max<std::size_t>(bytes, 1), detail::kAlignment);
    if (void* memory = std::aligned_alloc(detail::kAlignment, whole)) {
      return {static_cast<std::byte*>(memory), [](std::byte* start) { std::free(start); }};
    }
  } else {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED) {
      // A hint only. Huge pages spare the first batches thousands of page faults.
      madvise(memory, bytes, MADV_HUGEPAGE);
      return {static_cast<std::byte*>(memory), [bytes](std::byte* start) { munmap(start, bytes); }};
    }
  }
  throw DeviceError(concat("out of host memory: could not allocate ", bytes_text(bytes),
                           ". Lower batch_size or prefetch, or hold fewer batches."));
}

std::shared_ptr<detail::Storage> host_storage(Buffer buffer) {
  return std::make_shared<HostStorage>(std::move(buffer));
}

}  // namespace feedline
