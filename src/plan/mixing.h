#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plan/output.h"
#include "plan/step.h"

namespace feedline {

/// The step that mixes a batch's rows: a MixOp, or a choice among them. Immutable.
class Mixing {
 public:
  /// Takes that step off the end of `steps`, if it is there. Throws ConfigError.
  static std::optional<Mixing> take_from(std::vector<Step>& steps);

  /// Throws ConfigError unless there are images that every one of the ops can mix.
  void check(const std::vector<Output>& outputs) const;

  /// One of the ops, which all agree on classes and label field.
  const MixOp& op() const { return *ops_.front(); }
  std::optional<Mix> draw(Size image, std::uint64_t key) const;
  std::string describe() const { return step_.op->describe(); }

 private:
  explicit Mixing(Step step);
  void gather(const Step& step);

  Step step_;
  std::vector<const MixOp*> ops_;
};

}  // namespace feedline
