// What a few dozen of a data set's samples show of its conventions. They are spread over it, and
// always the same ones, so that opening is quick and a run never changes its mind.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include "codecs/codecs.h"
#include "feedline/ops/decode.h"
#include "plan/moves.h"

namespace feedline {

inline constexpr int kSurveyedSamples = 32;

/// Fills a sample with the `attempt`-th example of the source, as Plan::run takes it, or returns
/// false if there is no such one. It may throw.
using ExampleReader = std::function<bool(std::int64_t attempt, Sample& sample)>;

struct Conventions {
  DecodeOptions decoding;
  Pairing pairing = Pairing::kNone;
};

/// Fills in what `stated` leaves unset, as far as the examples show it. It reads none for a schema
/// of one image with no masks or boxes. `examples` throws DataError for a bad sample, which is
/// passed over. Throws ConfigError for boxes that look like another format.
Conventions survey(const Schema& schema, const DecodeOptions& stated,
                   const ExampleReader& examples);

/// Guesses how many bits of a data set's 16-bit images are in use. It reads the examples only when
/// it is first asked, which most data sets never do. Thread-safe.
class WhiteGuesser {
 public:
  /// `examples` may be empty, and must otherwise stay valid.
  WhiteGuesser(Schema schema, ExampleReader examples)
      : schema_(std::move(schema)), examples_(std::move(examples)) {}

  /// Throws DataError if it is in doubt.
  NumberRange range_for(Bytes file);

 private:
  std::optional<Extremes> measure_examples() const;

  Schema schema_;
  ExampleReader examples_;
  std::mutex mutex_;
  bool is_measured_ = false;
  std::optional<Extremes> extremes_;  // Absent if no example has such an image.
};

}  // namespace feedline
