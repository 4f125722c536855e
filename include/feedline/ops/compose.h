// Ops made of other ops. Their parts fuse with the neighbours as if they stood in the list.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "feedline/op.h"

namespace feedline {

/// Runs `ops` in order, exactly as the same ops in a plain list do.
class Compose final : public ChoiceOp {
 public:
  explicit Compose(std::vector<AnyOp> ops);

  const std::vector<std::vector<AnyOp>>& alternatives() const override { return alternatives_; }
  std::size_t choose(Rng& /*rng*/) const override { return 0; }
  std::string describe() const override;

 private:
  std::vector<std::vector<AnyOp>> alternatives_;
};

/// Runs all of `ops` with probability `p`, and else none.
class RandomApply final : public ChoiceOp {
 public:
  explicit RandomApply(std::vector<AnyOp> ops, double p = 0.5);

  const std::vector<std::vector<AnyOp>>& alternatives() const override { return alternatives_; }
  std::size_t choose(Rng& rng) const override { return rng.chance(p_) ? 0 : 1; }
  std::string describe() const override;

 private:
  std::vector<std::vector<AnyOp>> alternatives_;
  double p_;
};

/// Runs one of `ops`, in proportion to `p`, or each as often if that is empty.
class RandomChoice final : public ChoiceOp {
 public:
  explicit RandomChoice(const std::vector<AnyOp>& ops, std::vector<double> p = {});

  const std::vector<std::vector<AnyOp>>& alternatives() const override { return alternatives_; }
  std::size_t choose(Rng& rng) const override;
  std::string describe() const override;

 private:
  std::vector<std::vector<AnyOp>> alternatives_;
  std::vector<double> p_;
  std::vector<double> running_share_;  // It ends in 1.
};

}  // namespace feedline
