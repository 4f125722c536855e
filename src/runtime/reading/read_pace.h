#pragma once

#include <cstddef>
#include <cstdint>

#include "core/clock.h"

namespace feedline {

/// Works out how many reads must be in flight, and how far ahead they must begin, for the workers
/// never to wait. Both follow from Little's law. It is told the time, and has no threads.
class ReadPace {
 public:
  ReadPace(int most_in_flight, std::size_t budget_bytes)
      : most_in_flight_(most_in_flight), budget_bytes_(static_cast<double>(budget_bytes)) {}

  /// How often the workers could use a sample.
  void set_demand(double samples_per_second) { demand_ = samples_per_second; }
  /// `in_flight` reads have been under way since the last call, the oldest of them for `oldest`.
  void advance(Clock::time_point now, int in_flight, Clock::duration oldest);
  void count_read(Clock::duration latency, std::size_t bytes);

  double mean_latency() const { return waited_ / (reads_ + 1); }
  int in_flight() const;
  /// Beyond the batches that are being made.
  std::int64_t samples_ahead() const;

 private:
  double affordable() const { return budget_bytes_ / mean_bytes_; }

  int most_in_flight_;
  double budget_bytes_;
  double demand_ = 1000;
  Clock::time_point now_ = {};

  // These fade with time. Reads still under way count too, so a stall shows before it ends.
  double waited_ = 0;
  double reads_ = 0;
  double peak_latency_ = 0;

  std::int64_t all_reads_ = 0;
  double mean_bytes_ = 1 << 20;
};

}  // namespace feedline
