#pragma once

#include <limits>
#include <optional>
#include <string>

#include "fields/processor.h"

namespace feedline {

/// In seconds, on the clock of the file's own time stamps. It leaves out `end`.
struct TimeSpan {
  double start = -std::numeric_limits<double>::infinity();
  double end = std::numeric_limits<double>::infinity();
};

/// Finds the part of a video or a sound that its fields `<name>_start` and `<name>_end` choose.
class Segment {
 public:
  /// Throws ConfigError if either is there, and is no single number.
  Segment(const StageSpec& stage, const std::string& name);

  bool has_bounds() const { return start_ || end_; }
  /// A bound that is missing or NaN is open. Throws DataError unless the start is before the end.
  TimeSpan of(Sample& sample) const;
  /// A line for explain(), or none if the whole file is used.
  std::string explain() const;

 private:
  const Schema& schema_;
  std::optional<std::size_t> start_;
  std::optional<std::size_t> end_;
};

}  // namespace feedline
