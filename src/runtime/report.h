// Turns what a loader's parts have counted into its statistics.
#pragma once

#include "io/disk_index.h"
#include "runtime/building/batch_builder.h"
#include "runtime/stats/monitor.h"
#include "runtime/tuning/settings.h"

namespace feedline {

/// All but the consumer's share of them.
Vitals measure_vitals(const Supply& supply);

/// `index` may be null.
LoaderStats gather_stats(const Blueprint& loader, const Settings& settings, const Monitor& monitor,
                         const DiskIndex* index);

}  // namespace feedline
