#pragma once

#include <cstdint>
#include <vector>

#include "feedline/source.h"

namespace feedline {

/// Source::labels() for a Subset or a Concat. However many subsets of one source it is made of, at
/// whatever depth, that source is asked once.
std::vector<std::int64_t> combined_labels(const Source& combination);

}  // namespace feedline
