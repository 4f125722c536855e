#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "feedline/source.h"
#include "feedline/sources/array.h"

namespace feedline {

/// The rows of arrays of one length, in memory or in files. These names have a meaning:
///
///   image   uint8 of shape (N, H, W, 1 or 3) or (N, H, W) is an image.
///   label   is a label; integers become int64.
///   mask    beside an image: integers of shape (N, H, W) move with it, and become int64.
///   masks   beside an image: (N, K, H, W), likewise, but they keep their type.
///   boxes   beside an image: (N, K, 4) or (N, 4) move with it, and become float32.
///   labels  beside boxes: (N, K). Like K masks, they are dropped with their boxes.
///
/// Any other array is delivered as it is. Copies share the data.
class Arrays final : public NonBlockingSource {
 public:
  using Named = std::vector<std::pair<std::string, Array>>;

  explicit Arrays(const Named& arrays);
  Arrays(std::initializer_list<Named::value_type> arrays) : Arrays(Named(arrays)) {}

  std::int64_t size() const override;
  Schema schema() const override;
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override;
  SourceTraits traits() const override;
  bool try_read_rows(std::span<const std::int64_t> indices, std::span<std::byte* const> columns,
                     const ReadContext& context) const override;
  /// Those of `label`, if it has one integer for each row.
  std::vector<std::int64_t> labels() const override;
  /// Covers the fields and some evenly spread rows, however they are stored.
  std::uint64_t fingerprint() const override;

 private:
  struct Table;
  std::shared_ptr<const Table> table_;
};

}  // namespace feedline
