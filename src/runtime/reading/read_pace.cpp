#include "runtime/reading/read_pace.h"

#include <algorithm>
#include <cmath>

namespace feedline {
namespace {

// The mean should follow a change within a moment. A stall that came once will come again.
constexpr double kMeanSeconds = 0.5;
constexpr double kPeakSeconds = 60;

// With this much more than just enough, a backlog is made up as fast as it arose.
constexpr double kHeadroom = 2;
constexpr int kFewestInFlight = 16;
/// So many begin at once, before anything is known of the storage or the workers.
constexpr int kFirstInFlight = 64;
constexpr double kMostAhead = 1 << 16;
/// What a waiting sample takes besides its bytes.
constexpr double kOverheadBytes = 512;
constexpr std::int64_t kReadsInMeanSize = 1024;

}  // namespace

void ReadPace::advance(Clock::time_point now, int in_flight, Clock::duration oldest) {
  const double elapsed = seconds(now - now_);
  now_ = now;
  const double kept = std::exp(-elapsed / kMeanSeconds);
  waited_ = waited_ * kept + in_flight * kMeanSeconds * (1 - kept);
  reads_ *= kept;
  peak_latency_ = std::max(peak_latency_ * std::exp(-elapsed / kPeakSeconds), seconds(oldest));
}

void ReadPace::count_read(Clock::duration latency, std::size_t bytes) {
  reads_ += 1;
  peak_latency_ = std::max(peak_latency_, seconds(latency));
  const auto weight = static_cast<double>(std::min(++all_reads_, kReadsInMeanSize));
  mean_bytes_ += (static_cast<double>(bytes) + kOverheadBytes - mean_bytes_) / weight;
}

int ReadPace::in_flight() const {
  // Until reads end, the mean is the sum of their waits, which would open every connection at once.
  const double latency = std::min(mean_latency(), peak_latency_);
  const int fewest = all_reads_ < kFirstInFlight ? kFirstInFlight : kFewestInFlight;
  const double wanted = std::max<double>(fewest, kHeadroom * demand_ * latency);
  return static_cast<int>(std::clamp<double>(std::min(wanted, affordable()), 1, most_in_flight_));
}

std::int64_t ReadPace::samples_ahead() const {
  return static_cast<std::int64_t>(
      std::min({kHeadroom * demand_ * peak_latency_, affordable(), kMostAhead}));
}

}  // namespace feedline
