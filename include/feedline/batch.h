#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feedline/schema.h"
#include "feedline/tensor.h"

namespace feedline {
namespace detail {
struct BatchData;
}

/// Named tensors whose first axis is the row. Copies are cheap and share the memory. Each field
/// is recycled on its own, so keeping one tensor keeps none of the others.
class Batch {
 public:
  explicit Batch(std::shared_ptr<const detail::BatchData> data);

  /// The number of rows.
  std::int64_t size() const;

  /// The source's fields in order, then the `_count` and `_size` of padded ones, then "valid".
  const std::vector<std::string>& names() const;
  bool contains(std::string_view name) const;

  /// Throws ConfigError for an unknown name, for text or bytes, and if the batch is in parts.
  const Tensor& operator[](std::string_view name) const;
  /// A text or bytes field, which stays on the host.
  std::span<const std::string> strings(std::string_view name) const;
  Kind kind(std::string_view name) const;

  /// Each row's index in the source. On the host.
  std::span<const std::int64_t> indices() const;
  /// Zero for rows that only fill the batch or stand in for a bad sample. On the host;
  /// `batch["valid"]` is on the device.
  std::span<const std::uint8_t> valid() const;

  /// One batch for each of the loader's devices, with consecutive rows. Their sizes differ by one
  /// at most, and may be zero.
  std::vector<Batch> parts() const;

  /// Tensor::record_stream for every field.
  void record_stream(Stream stream) const;

 private:
  std::shared_ptr<const detail::BatchData> data_;
};

}  // namespace feedline
