#pragma once

#include <cstdint>

namespace feedline {

/// What one sample may cost. Each limit is checked before the memory is allocated, so a damaged or
/// absurd file is refused at once. They hold for the whole process.
struct Limits {
  std::int64_t max_pixels = 250'000'000;                  ///< Of an image, at any stage.
  std::int64_t max_sample_bytes = std::int64_t{1} << 30;  ///< Of each of a sample's fields.
  int max_jpeg_scans = 500;
  int max_json_depth = 100;
  /// In bytes. Huge images wait for their share of it, so that their cost does not grow with the
  /// number of threads. An image that needs more than all of it runs alone.
  std::int64_t memory_budget = std::int64_t{2} << 30;

  bool operator==(const Limits&) const = default;
};

/// Takes no lock; safe from any thread.
Limits limits();

/// Applies to samples that are read from now on; a running loader may have read some ahead.
/// Throws ConfigError, and changes nothing, if a limit is out of range.
void set_limits(const Limits& limits);

}  // namespace feedline
