#include "runtime/report.h"

#include <algorithm>
#include <array>
#include <map>

namespace feedline {
namespace {

double share(double part, double whole) {
  return whole > 0 ? part / whole : 0;
}

double hit_rate(std::int64_t hits, std::int64_t misses) {
  return share(static_cast<double>(hits), static_cast<double>(hits + misses));
}

/// The workers' time, divided as that of the metered rows was.
std::map<TimeKey, double> estimate_seconds(const Gauges& gauges) {
  const TimeTotals totals = gauges.totals();
  double metered = 0;
  for (const auto& [key, time] : totals) metered += seconds(time);
  std::map<TimeKey, double> estimates;
  for (const auto& [key, time] : totals) {
    estimates[key] = share(seconds(time), metered) * gauges.busy.seconds();
  }
  return estimates;
}

void report_times(const Resources& loader, LoaderStats& stats) {
  constexpr std::array<const char*, 4> kStages = {"read", "decode", "ops", "write"};
  stats.stage_seconds = {
      {"read", seconds(loader.reader.totals().waited) + loader.gauges.in_python.seconds()},
      {"decode", 0},
      {"ops", 0},
      {"write", 0},
      {"transfer", loader.gauges.waiting_for_copies.seconds()}};
  for (const auto& [key, time] : estimate_seconds(loader.gauges)) {
    stats.stage_seconds[kStages.at(static_cast<std::size_t>(key.activity))] += time;
    if (key.op != nullptr) stats.op_seconds[key.op->describe()] += time;
  }
}

void report_caches(const Resources& loader, LoaderStats& stats) {
  const ReadTotals reads = loader.reader.totals();
  stats.reads_in_flight = reads.in_flight;
  stats.read_latency_seconds = reads.mean_latency;
  stats.read_ahead_bytes = reads.bytes_held;
  stats.disk_cache_hit_rate = hit_rate(reads.from_disk_cache, reads.from_network);
  if (loader.cache != nullptr) {
    const CacheTotals cache = loader.cache->totals();
    stats.cache_hit_rate = hit_rate(cache.hits, cache.misses);
    stats.cache_bytes = cache.bytes;
    stats.cache_holds_pixels = cache.holds_pixels;
  }
  if (const DiskIndex* index = loader.index.get()) {
    stats.index_hits = index->hits();
    stats.index_built = index->built();
    stats.index_unsaved = index->unsaved();
    stats.index_hit_rate = hit_rate(stats.index_hits, stats.index_built);
  }
}

Circumstances circumstances_of(const Resources& loader, const LoaderStats& stats) {
  const Settings& settings = loader.settings;
  const auto has_floats = [](const Output& output) {
    return output.layout && output.field.dtype != DType::kUInt8;
  };
  Circumstances found = {.threads = settings.threads,
                         .cores = settings.cores,
                         .source_is_python = loader.reader.takes_gil(),
                         .python_workers = loader.python_workers,
                         .is_remote = loader.reader.totals().from_network > 0,
                         .has_cache = loader.cache != nullptr,
                         .is_shuffled_globally = settings.reads_at_random,
                         .sends_floats = std::ranges::any_of(loader.pipeline.outputs(), has_floats),
                         .read_latency = stats.read_latency_seconds};
  std::map<std::string, double> costs = stats.op_seconds;
  costs["decoding"] = stats.stage_seconds.at("decode");
  const auto& [name, cost] = *std::max_element(
      costs.begin(), costs.end(), [](const auto& a, const auto& b) { return a.second < b.second; });
  if (cost > 0) found.costliest = name;
  found.costliest_share = share(cost, loader.gauges.busy.seconds());
  return found;
}

}  // namespace

Vitals measure_vitals(const Resources& loader) {
  const Gauges& gauges = loader.gauges;
  const ReadTotals reads = loader.reader.totals();
  const double blocked = gauges.blocked.seconds();
  // Without reading threads, the workers call a Python source themselves, and wait for its lock.
  const bool workers_call_python = loader.reader.takes_gil() && !loader.reader.has_threads();
  Vitals vitals = {
      .workers_busy = gauges.busy.seconds() - (workers_call_python ? 0 : blocked),
      .workers_on_cpu = gauges.on_cpu.seconds(),
      .workers_without_reads = gauges.without_reads.seconds() + (workers_call_python ? 0 : blocked),
      .feeder_in_python = gauges.in_python.seconds(),
      .readers_on_cpu = seconds(reads.cpu),
      .waiting_for_copies = gauges.waiting_for_copies.seconds(),
      .waiting_for_trainer = gauges.waiting_for_trainer.seconds(),
      .waiting_for_source = seconds(reads.lock_wait),
      .waiting_for_op = gauges.waiting_for_op.seconds()};
  for (const auto& [key, time] : estimate_seconds(gauges)) {
    const auto* op = dynamic_cast<const SampleOp*>(key.op);
    if (op != nullptr ? op->takes_gil() || loader.python_workers > 0
                      : workers_call_python && key.activity == Activity::kRead) {
      vitals.workers_in_python += time;
    }
  }
  return vitals;
}

LoaderStats gather_stats(const Resources& loader, const Monitor& monitor) {
  LoaderStats stats;
  monitor.report(stats);
  stats.threads = loader.settings.threads;
  stats.active_threads = loader.gauges.active_threads;
  stats.prefetch = loader.gauges.depth;
  stats.host_bytes = loader.destination.host_bytes();
  stats.device_bytes = loader.destination.device_bytes();
  report_times(loader, stats);
  report_caches(loader, stats);

  const Vitals recent = monitor.recent();
  const Circumstances circumstances = circumstances_of(loader, stats);
  stats.bottleneck = find_bottleneck(recent, circumstances);
  stats.advice = advise(stats.bottleneck, recent, circumstances);
  return stats;
}

}  // namespace feedline
