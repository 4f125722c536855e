#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fields/processor.h"

namespace feedline {

/// Turns one sample into outputs, with a processor for each field. A SampleOp ends a stage, so most
/// lists of ops are a single one. Immutable.
class Stage {
 public:
  /// Throws ConfigError.
  explicit Stage(StageSpec spec);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  const StageSpec& spec() const { return spec_; }
  const FieldProcessor& processor(std::size_t position) const { return *processors_[position]; }
  /// They are in the schema's order, and a field may have several.
  const std::vector<Output>& outputs() const { return outputs_; }

  /// Throws DataError if a value is not what the schema promised.
  void check(Sample& sample) const;
  /// Checks the sample, and puts its annotations into the workspace's scene.
  void prepare(RowContext& row) const;
  /// Prepares the sample, and writes its outputs.
  void run(RowContext& row) const;

  /// `last_pass` says where the outputs go.
  std::string explain(const std::string& last_pass) const;

 private:
  StageSpec spec_;
  std::vector<std::unique_ptr<FieldProcessor>> processors_;  // In the schema's order.
  std::vector<std::size_t> followers_;
  std::vector<std::size_t> write_order_;
  std::vector<Output> outputs_;
};

}  // namespace feedline
