// Ways to make tensors, for the library's own use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "feedline/detail/storage.h"
#include "feedline/tensor.h"

namespace feedline {

using detail::Allocator;
using detail::Buffer;

/// The bytes of a dense array; SIZE_MAX if that overflows or an extent is negative.
std::size_t bytes_of(DType dtype, const Shape& shape);

/// `shape` with `rows` before it.
Shape with_rows(std::int64_t rows, const Shape& shape);

/// An Allocator of ordinary memory. Throws DeviceError if there is none.
Buffer allocate_host(std::size_t bytes);

std::shared_ptr<detail::Storage> host_storage(Buffer buffer);

/// How many pictures a row has. Its shape is (channels, height, width), after any views or frames.
inline std::int64_t views_of(const Shape& row_shape) {
  std::int64_t views = 1;
  for (std::size_t axis = 0; axis + 3 < row_shape.size(); ++axis) views *= row_shape[axis];
  return views;
}

/// Images that lie in `layout`, given a shape that ends in (channels, height, width).
Tensor image_tensor(std::shared_ptr<detail::Storage> storage, DType dtype, const Shape& planar,
                    Layout layout);

Tensor slice_rows(const Tensor& tensor, std::int64_t first, std::int64_t count);

}  // namespace feedline
