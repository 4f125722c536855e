// From the index of a sample to where it lies.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {

inline void check_index(std::int64_t index, std::int64_t size) {
  if (index < 0 || index >= size) {
    throw ConfigError(concat("there is no sample ", index, " among ", size));
  }
}

/// Numbers the samples of several parts, one part after another.
class PartIndex {
 public:
  struct Place {
    std::size_t part;
    std::int64_t index;  ///< Within the part.
  };

  void append(std::int64_t count) { starts_.push_back(size() + count); }

  std::int64_t size() const { return starts_.back(); }

  Place find(std::int64_t index) const {
    check_index(index, size());
    const auto start = std::upper_bound(starts_.begin(), starts_.end(), index) - 1;
    return {static_cast<std::size_t>(start - starts_.begin()), index - *start};
  }

 private:
  std::vector<std::int64_t> starts_ = {0};
};

}  // namespace feedline
