// What a Batch holds.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedline/batch.h"

namespace feedline::detail {

/// A batch's field names and kinds, which all batches of a loader share.
struct BatchFields {
  std::vector<std::string> names;
  std::vector<Kind> kinds;
};

struct BatchData {
  struct Column {
    std::optional<Tensor> tensor;  ///< Absent for strings, and if the batch is in parts.
    std::vector<std::string> strings;
  };

  std::shared_ptr<const BatchFields> fields;
  std::vector<Column> columns;
  std::vector<std::int64_t> indices;
  std::vector<std::uint8_t> valid;
  std::vector<Batch> parts;  ///< Empty with one device.
};

}  // namespace feedline::detail
