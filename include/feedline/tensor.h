#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "feedline/choice.h"
#include "feedline/device.h"
#include "feedline/dtype.h"

namespace feedline {
namespace detail {
class Storage;
}

using Shape = std::vector<std::int64_t>;

/// How a batch of images lies in memory. kChannelsLast has NCHW's shape and NHWC's strides.
enum class Layout : std::uint8_t { kNCHW, kNHWC, kChannelsLast };
Spelling spelling(Layout);

/// A dense array on the host or a GPU. Copies share the memory, which nothing overwrites until the
/// last copy is gone and the work queued on its streams has passed. It may outlive its loader.
class Tensor {
 public:
  /// Empty `strides` mean row-major order. Others must be a dense permutation of it.
  Tensor(std::shared_ptr<detail::Storage> storage, void* data, DType dtype, Shape shape,
         Shape strides = {});

  DType dtype() const { return dtype_; }
  Device device() const;
  const Shape& shape() const { return shape_; }
  /// In elements, not bytes.
  const Shape& strides() const { return strides_; }
  std::int64_t elements() const;
  std::size_t bytes() const;

  /// Throws ConfigError unless T is the element type.
  template <typename T>
  T* data() const {
    expect_dtype(dtype_of<std::remove_cv_t<T>>());
    return static_cast<T*>(data_);
  }
  void* raw_data() const { return data_; }

  /// Makes `stream` wait for the copy to the GPU, and keeps the memory from reuse until whatever
  /// is queued there when the tensor is dropped has passed. The host does not wait. `stream` must
  /// outlive the tensor. Does nothing for a host tensor.
  void record_stream(Stream stream) const;

  /// This tensor if it is on the host, else a copy there, for which it waits.
  Tensor to_host() const;

  const std::shared_ptr<detail::Storage>& storage() const { return storage_; }

 private:
  void expect_dtype(DType asked) const;

  std::shared_ptr<detail::Storage> storage_;
  void* data_;
  DType dtype_;
  Shape shape_;
  Shape strides_;
};

}  // namespace feedline
