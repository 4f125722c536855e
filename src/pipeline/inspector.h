#pragma once

#include <vector>

#include "feedline/check.h"
#include "pipeline/pipeline.h"

namespace feedline {

/// Decodes samples and counts what they hold. Each thread has its own.
class Inspector final : private RowSink {
 public:
  /// `pipeline` is made for inspection, and outlives the inspector.
  explicit Inspector(const Pipeline& pipeline)
      : pipeline_(pipeline), results_(pipeline.outputs().size()) {}

  /// Adds a good sample to `report`'s counts. A bad one throws as in Pipeline::run, and adds
  /// nothing.
  void inspect(Sample& sample, CheckReport& report);

 private:
  struct Result {
    Shape shape;
    std::size_t bytes = 0;
    Scratch<std::byte> memory;
  };

  std::byte* reserve(std::size_t output, const Shape& shape) override;

  const Pipeline& pipeline_;
  Workspace workspace_;
  std::vector<Result> results_;  // For each output.
};

}  // namespace feedline
