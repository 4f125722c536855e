#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plan/stage.h"

namespace feedline {

/// A stage that ends in a SampleOp instead of the batch. It does not move, since samples point to
/// its schemas.
class Detour {
 public:
  /// Throws ConfigError.
  Detour(StageInput input, const std::vector<Step>& steps, Step replace);
  Detour(const Detour&) = delete;
  Detour& operator=(const Detour&) = delete;

  /// The op's input and its output. The latter is empty until learn_output().
  const Schema& given() const { return given_; }
  const Schema& returned() const { return returned_; }
  /// `example` is the result of prepare(), or null.
  void learn_output(Sample* example) { returned_ = op_.output_schema(given_, example); }
  StageInput next_input() const;

  /// The stage, and then the op.
  void prepare(Sample& sample, std::uint64_t key, Workspace& workspace, Sample& given,
               DecodedImages decoded = {}) const;
  void replace(Sample& given, std::uint64_t key, Sample& returned) const;

  std::string explain() const;

 private:
  Stage stage_;
  Step step_;
  const SampleOp& op_;
  Schema given_;
  Schema returned_;
};

}  // namespace feedline
