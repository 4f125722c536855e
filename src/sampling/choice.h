// Which sampler a loader gets.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "feedline/op.h"
#include "feedline/sampler.h"

namespace feedline {

/// The one that `shuffle` and `weights` ask for. Throws ConfigError.
std::shared_ptr<const IndexSampler> standard_sampler(std::int64_t samples,
                                                     const LoaderOptions& options);

/// The options', the source's or the standard one, as changed by any BatchingOp among `ops`.
/// Throws ConfigError if more than one of them would decide the order.
std::shared_ptr<const Sampler> choose_sampler(const AnySource& source,
                                              const std::vector<AnyOp>& ops,
                                              const LoaderOptions& options);

/// Attempt after attempt, the samples from 0 to `samples` - 1 in an order that a row's key decides.
std::optional<std::int64_t> random_stand_in(std::int64_t samples, std::uint64_t key, int attempt);

}  // namespace feedline
