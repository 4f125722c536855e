#include "feedline/tensor.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

#include "core/arithmetic.h"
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

std::size_t size_of(DType dtype) {
  constexpr std::array<std::size_t, 15> kSizes = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  return kSizes.at(static_cast<std::size_t>(dtype));
}

std::size_t bytes_of(DType dtype, const Shape& shape) {
  std::size_t bytes = size_of(dtype);
  for (const std::int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(bytes, extent, &bytes)) {
      return std::numeric_limits<std::size_t>::max();
    }
  }
  return bytes;
}

Shape with_rows(std::int64_t rows, const Shape& shape) {
  Shape whole(shape.size() + 1, rows);
  std::copy(shape.begin(), shape.end(), whole.begin() + 1);
  return whole;
}

Tensor::Tensor(std::shared_ptr<detail::Storage> storage, void* data, DType dtype, Shape shape,
               Shape strides)
    : storage_(std::move(storage)),
      data_(data),
      dtype_(dtype),
      shape_(std::move(shape)),
      strides_(std::move(strides)) {
  if (!strides_.empty()) return;
  strides_.resize(shape_.size());
  std::exclusive_scan(shape_.rbegin(), shape_.rend(), strides_.rbegin(), std::int64_t{1},
                      std::multiplies<>());
}

Device Tensor::device() const {
  return storage_->device();
}

std::int64_t Tensor::elements() const {
  return std::accumulate(shape_.begin(), shape_.end(), std::int64_t{1}, std::multiplies<>());
}

std::size_t Tensor::bytes() const {
  return bytes_of(dtype_, shape_);
}

void Tensor::record_stream(Stream stream) const {
  storage_->add_reader(stream);
  storage_->make_wait(stream);
}

Tensor Tensor::to_host() const {
  if (!device().is_cuda()) return *this;
  const Buffer copy = storage_->clone_to_host(data_, bytes());
  return {host_storage(copy), copy.get(), dtype_, shape_, strides_};
}

void Tensor::expect_dtype(DType asked) const {
  if (asked == dtype_) return;
  throw ConfigError(concat("this tensor holds ", Choice(dtype_).name(), ", not ",
                           Choice(asked).name(), ". Ask for that type, or use raw_data()."));
}

Tensor image_tensor(std::shared_ptr<detail::Storage> storage, DType dtype, const Shape& planar,
                    Layout layout) {
  void* data = storage->data();
  if (layout == Layout::kNCHW) return {std::move(storage), data, dtype, planar};
  Shape shape = planar;
  std::rotate(shape.end() - 3, shape.end() - 2, shape.end());
  Tensor interleaved(std::move(storage), data, dtype, std::move(shape));
  if (layout == Layout::kNHWC) return interleaved;
  Shape strides = interleaved.strides();
  std::rotate(strides.end() - 3, strides.end() - 1, strides.end());
  return {interleaved.storage(), data, dtype, planar, std::move(strides)};
}

Tensor slice_rows(const Tensor& tensor, std::int64_t first, std::int64_t count) {
  Shape shape = tensor.shape();
  shape[0] = count;
  const std::size_t skipped = first * tensor.strides()[0] * size_of(tensor.dtype());
  return {tensor.storage(), static_cast<std::byte*>(tensor.raw_data()) + skipped, tensor.dtype(),
          std::move(shape), tensor.strides()};
}

}  // namespace feedline
