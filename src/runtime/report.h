// Turns what a loader's parts have counted into its statistics.
#pragma once

#include "runtime/building/resources.h"
#include "runtime/stats/monitor.h"

namespace feedline {

/// All but the consumer's share of them.
Vitals measure_vitals(const Resources& loader);

LoaderStats gather_stats(const Resources& loader, const Monitor& monitor);

}  // namespace feedline
