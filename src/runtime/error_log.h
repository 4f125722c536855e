#pragma once

#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "feedline/error.h"
#include "feedline/options.h"

namespace feedline {

/// The bad samples that were replaced in delivered batches. Not thread-safe.
class ErrorLog {
 public:
  /// `samples` is the size of this rank's epoch. Throws ConfigError.
  ErrorLog(const LoaderOptions& options, std::int64_t samples);

  struct Verdict {
    std::vector<std::string> warnings;
    std::exception_ptr refusal;  ///< Set if the batch goes past the limit.
  };
  /// Enters the DataErrors of one batch.
  Verdict enter(std::span<const std::exception_ptr> replaced);
  void begin_epoch() { in_epoch_ = 0; }

  /// One for each sample, however often it was met.
  const std::vector<DataError>& errors() const { return errors_; }

 private:
  std::int64_t limit_;
  std::int64_t in_epoch_ = 0;
  std::vector<DataError> errors_;
  std::unordered_set<std::int64_t> listed_;
  std::unordered_set<std::string> warned_;  // By name, since several samples may share a file.
};

}  // namespace feedline
