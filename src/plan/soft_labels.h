#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "feedline/op.h"
#include "plan/output.h"

namespace feedline {

/// Turns the labels that a plan writes into what a MixOp mixes: float32, with a share for each
/// class. Immutable.
class SoftLabels {
 public:
  /// Throws ConfigError unless batches of `outputs` can be mixed.
  SoftLabels(const MixOp& mixer, const std::vector<Output>& outputs);

  /// Which output holds the labels.
  std::size_t position() const { return position_; }
  /// That output's field, as it is delivered.
  Field field() const { return {given_.name, given_.kind, DType::kFloat32, {classes_}}; }
  /// Of one label as the plan writes it.
  std::size_t given_bytes() const;

  /// Throws DataError for a class number that is out of range.
  void soften(const std::byte* given, std::byte* shares) const;

 private:
  void check_label(int stated_classes) const;

  std::string op_;
  std::size_t position_;
  Field given_;
  std::int64_t classes_;
};

}  // namespace feedline
