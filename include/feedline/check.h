#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "feedline/error.h"
#include "feedline/ops/decode.h"
#include "feedline/source.h"

namespace feedline {

struct CheckOptions {
  std::optional<int> threads = {};  ///< By default, all that this process may use.
  DecodeOptions decode = {};        ///< As a loader's Decode has them.
};

/// What a source holds. The counts from `bytes` on are of its good samples alone.
struct CheckReport {
  std::int64_t samples = 0;
  std::vector<DataError> errors;  ///< One for each bad sample, in order.

  std::int64_t bytes = 0;  ///< Of the fields, as the source gives them.
  /// Images, videos and sounds by format, such as "JPEG"; "pixels" for images that are not encoded.
  std::map<std::string, std::int64_t> formats;
  /// Images and videos by upright height and width.
  std::map<std::pair<int, int>, std::int64_t> sizes;
  /// Those whose files ask to be turned or mirrored.
  std::int64_t oriented = 0;
  /// By number, in the first label field that has one integer for each sample or box.
  std::map<std::int64_t, std::int64_t> labels;
  /// Pixels by class number, in the first field of one mask.
  std::map<std::int64_t, std::int64_t> mask_pixels;
  /// The length of all videos and sounds.
  double seconds = 0;
  /// Sounds by samples per second, and channels.
  std::map<std::pair<int, int>, std::int64_t> sample_rates;
};

/// Reads and wholly decodes every sample, as a loader with no ops would, on threads of its own. So
/// it also finds the damage that only some crops would meet. It writes nothing to the seek index.
class Check {
 public:
  /// Starts at once. Throws ConfigError.
  explicit Check(AnySource source, const CheckOptions& options = {});
  Check(Check&&) noexcept;
  Check& operator=(Check&&) noexcept;
  /// Cancels, and waits for the samples in hand.
  ~Check();

  /// These three are safe from any thread.
  std::int64_t samples_done() const;
  void cancel();
  /// Whether its threads have ended by then.
  bool wait_for(std::chrono::nanoseconds timeout) const;

  /// Waits. Throws Error if it was cancelled with samples left.
  CheckReport report() const;

 private:
  class Work;
  std::unique_ptr<Work> work_;
};

inline CheckReport check(AnySource source, const CheckOptions& options = {}) {
  return Check(std::move(source), options).report();
}

}  // namespace feedline
