#pragma once

#include <string>

#include "feedline/stats.h"

namespace feedline {

/// Seconds spent in each way. Those of several threads are added up.
struct Vitals {
  double elapsed = 0;
  double consumer_waiting = 0;
  double workers_busy = 0;
  double workers_on_cpu = 0;
  double workers_without_reads = 0;  ///< Idle, or reading for themselves, while rows needed reads.
  double workers_in_python = 0;      ///< A part of workers_busy.
  double feeder_in_python = 0;
  double readers_on_cpu = 0;
  double waiting_for_copies = 0;
  double waiting_for_trainer = 0;
  // In line for a source, or a Map, that is not thread-safe.
  double waiting_for_source = 0;
  double waiting_for_op = 0;

  Vitals operator-(const Vitals& earlier) const;
};

/// What advice must know of a loader.
struct Circumstances {
  int threads = 1;
  int cores = 1;  ///< That this process may run on.
  bool source_is_python = false;
  int python_workers = 0;
  bool is_remote = false;
  bool has_cache = false;
  bool is_shuffled_globally = false;
  bool sends_floats = false;
  double read_latency = 0;
  std::string costliest = {};  ///< The op or stage that takes most of the workers' time.
  double costliest_share = 0;
};

Bottleneck find_bottleneck(const Vitals& recent, const Circumstances& loader);
std::string advise(Bottleneck bottleneck, const Vitals& recent, const Circumstances& loader);

}  // namespace feedline
