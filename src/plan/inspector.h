#pragma once

#include <vector>

#include "feedline/check.h"
#include "plan/plan.h"

namespace feedline {

/// Decodes samples and counts what they hold. Each thread has its own.
class Inspector final : private RowSink {
 public:
  /// `plan` has no ops, and outlives the inspector.
  explicit Inspector(const Plan& plan);

  /// Adds a good sample to `report`'s counts. A bad one throws as in Plan::run, and adds nothing.
  void inspect(Sample& sample, CheckReport& report);

 private:
  struct Result {
    Shape shape;
    Scratch<std::byte> memory;
  };

  std::byte* reserve(std::size_t output, const Shape& shape) override;
  void count_integers(std::size_t output, std::map<std::int64_t, std::int64_t>& counts);

  const Plan& plan_;
  Workspace workspace_;
  std::vector<Result> results_;  // For each output.
  std::optional<std::size_t> labels_;
  std::optional<std::size_t> mask_;
};

}  // namespace feedline
