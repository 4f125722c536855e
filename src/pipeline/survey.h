// The survey reads a few dozen samples to learn a data set's conventions. They are spread over it
// and always the same, so that opening is quick and every run reaches the same verdict.
#pragma once

#include <cstdint>
#include <functional>

#include "pipeline/stage.h"

namespace feedline {

inline constexpr int kSurveyedSamples = 32;

/// Fills a sample with the `attempt`-th example of the source, as Pipeline::run takes it, or
/// returns false if there is no such one. It may throw.
using ExampleReader = std::function<bool(std::int64_t attempt, Sample& sample)>;

class Survey {
 public:
  /// `examples` may be empty, and must otherwise stay valid. It throws DataError for a bad sample.
  /// Throws ConfigError if no loader can serve the schema.
  Survey(const Schema& schema, ExampleReader examples)
      : plain_({.schema = schema, .owner = "the source's", .inspects = true}),
        examples_(std::move(examples)) {}

  /// Calls `visit` with each good example. A bad one will be reported at its batch.
  void for_each_example(const std::function<void(Sample&)>& visit) const;

  /// Fills in what `stated` leaves unset, as far as the examples show it. It reads none unless two
  /// fields have surveyors. Throws ConfigError if the user must state something.
  Conventions conventions(const DecodeOptions& stated) const;

 private:
  Stage plain_;  // It has no ops, and checks the examples.
  ExampleReader examples_;
};

}  // namespace feedline
