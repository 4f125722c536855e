#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "feedline/options.h"
#include "feedline/source.h"
#include "feedline/view.h"

namespace feedline {

/// The size is absent for a bad sample.
using SizeVisitor = std::function<void(std::int64_t index, std::optional<Size> size)>;

/// Calls `visit` once for each sample, from several threads, with the size of its first image or
/// video as it is decoded. `orients` is whether those are turned upright. Throws ConfigError if the
/// source has neither, StorageError for an outage, and what the interrupt check throws.
void scan_sizes(const Source& source, bool orients, const LoaderOptions& options,
                const SizeVisitor& visit);

/// Likewise, returns the milliseconds of each sample's first sound, or zero for a bad sample.
std::vector<int> scan_durations(const Source& source, const LoaderOptions& options);

}  // namespace feedline
