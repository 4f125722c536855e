// Copies what a loader delivers into plain values, which tests can compare.
#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "cpp/sources.h"

namespace feedline::test {

using Indices = std::vector<std::int64_t>;

struct Row {
  std::int64_t index;
  bool valid;
  std::string bytes;  ///< Of all its tensors.

  bool operator==(const Row&) const = default;
};
using Rows = std::vector<Row>;

std::ostream& operator<<(std::ostream& out, const Row& row);

/// In the order of memory.
template <typename T>
std::vector<T> values_of(const Tensor& tensor) {
  return std::vector<T>(tensor.data<T>(), tensor.data<T>() + tensor.elements());
}

Rows rows_of(const Batch& batch);
/// Runs one whole pass.
Rows rows_of(Loader& loader);
/// Of the valid rows.
Indices indices_of(const Rows& rows);
/// From `first` up to `end`.
Indices counting(std::int64_t first, std::int64_t end);

/// Starts a pass, and abandons it after so many batches.
Rows take_batches(Loader& loader, std::int64_t count);

/// The first batch of one row.
Batch load_one(const AnySource& source, const std::vector<AnyOp>& ops = {},
               Layout layout = Layout::kNCHW);
/// The uint8 image of load_one(), read through its strides.
Image load_image(const AnySource& source, const std::vector<AnyOp>& ops = {},
                 Layout layout = Layout::kNHWC);

/// Where an element of the first image lies in a batch of the given layout.
std::int64_t offset_of(const Tensor& images, Layout layout, int row, int column, int channel);

}  // namespace feedline::test
