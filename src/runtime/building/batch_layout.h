#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "device/destination.h"
#include "plan/plan.h"
#include "plan/soft_labels.h"
#include "runtime/building/batch_data.h"

namespace feedline {

/// A batch's columns: the plan's outputs, then the lengths of the ragged ones, then "valid".
struct BatchLayout {
  /// Gives each column a route in `destination`, and allocates the rings of those whose size is
  /// known, so that a lack of memory shows at once and the steady state allocates nothing.
  /// Throws ConfigError if the plan mixes rows that cannot be mixed.
  BatchLayout(const Plan& plan, Destination& destination, std::int64_t batch_size, int prefetch);

  struct Entry {
    Output output;
    std::size_t route = 0;
    std::optional<std::size_t> lengths_of = {};  ///< The ragged column that this one measures.
  };
  std::vector<Entry> entries;
  std::shared_ptr<const detail::BatchFields> fields;
  std::size_t fixed_bytes = 0;  ///< Of a batch's columns whose size is known, on the host.
  std::optional<SoftLabels> soft_labels;  ///< If the plan mixes rows.
};

}  // namespace feedline
