#include "running.h"

#include <nanobind/stl/map.h>

namespace feedline::python {

LoaderOptions to_options(std::int64_t batch_size, const nb::dict& engine) {
  const auto count = [&](const char* name) { return nb::cast<std::optional<int>>(engine[name]); };
  const auto text = [&](const char* name) { return nb::cast<std::string>(engine[name]); };
  return {.batch_size = batch_size,
          .device = nb::cast<std::vector<std::string>>(engine["device"]),
          .layout = text("layout"),
          .threads = count("threads"),
          .prefetch = count("prefetch"),
          .cache = text("cache"),
          .reads_in_flight = count("reads_in_flight"),
          .read_ahead = text("read_ahead"),
          .seek_index = nb::cast<bool>(engine["seek_index"]),
          .cache_dir = nb::cast<nb::bytes>(engine["cache_dir"]).c_str()};
}

nb::dict to_dict(const LoaderStats& stats) {
  nb::dict named;
  named["samples"] = stats.samples;
  named["batches"] = stats.batches;
  named["wait_seconds"] = stats.wait_seconds;
  named["wait_share"] = stats.wait_share;
  named["bottleneck"] = stats.bottleneck.name();
  named["advice"] = decode(stats.advice);
  named["stage_seconds"] = stats.stage_seconds;
  named["op_seconds"] = stats.op_seconds;
  named["threads"] = stats.threads;
  named["active_threads"] = stats.active_threads;
  named["prefetch"] = stats.prefetch;
  named["ring_occupancy"] = stats.ring_occupancy;
  named["host_bytes"] = stats.host_bytes;
  named["device_bytes"] = stats.device_bytes;
  named["reads_in_flight"] = stats.reads_in_flight;
  named["read_latency_seconds"] = stats.read_latency_seconds;
  named["read_ahead_bytes"] = stats.read_ahead_bytes;
  named["cache_hit_rate"] = stats.cache_hit_rate;
  named["cache_bytes"] = stats.cache_bytes;
  named["cache_holds_pixels"] = stats.cache_holds_pixels;
  named["disk_cache_hit_rate"] = stats.disk_cache_hit_rate;
  named["index_hit_rate"] = stats.index_hit_rate;
  named["index_hits"] = stats.index_hits;
  named["index_built"] = stats.index_built;
  named["index_unsaved"] = stats.index_unsaved;
  return named;
}

}  // namespace feedline::python
