#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedline/sampler.h"

namespace feedline {

/// The order of a Mixture, whose sources' samples are numbered one source after another.
class MixtureSampler final : public IndexSampler {
 public:
  /// The weights are finite and not negative. Some are positive, and none of those is of an empty
  /// source.
  MixtureSampler(std::span<const std::int64_t> sizes, std::span<const double> weights,
                 std::int64_t length, bool shuffles);

  /// Throws ConfigError unless `samples` is the sum of the sizes.
  std::int64_t epoch_size(std::int64_t samples) const override;
  Order order(const SamplerContext& context) const override;

  std::string name() const override { return shuffles_ ? "mixture" : "mixture in order"; }
  std::uint64_t fingerprint() const override { return fingerprint_; }
  std::string describe() const override;
  bool is_random() const override { return shuffles_; }

  /// Another sample of the same source.
  std::optional<std::int64_t> stand_in(std::int64_t samples, const BatchPlan& plan,
                                       std::int64_t row, int attempt) const override;

 private:
  /// Of the tree that splits the positions. The first nodes are the sources.
  struct Node {
    std::uint64_t weight;
    std::size_t left = 0;
    std::size_t right = 0;
  };

  std::size_t sources() const { return starts_.size() - 1; }
  std::int64_t index_at(std::uint64_t position, std::uint64_t key) const;

  std::vector<std::int64_t> starts_ = {0};  // Each source's first index, and then the end.
  std::vector<Node> nodes_;
  std::size_t root_ = 0;
  std::int64_t length_;
  bool shuffles_;
  std::uint64_t fingerprint_;
};

}  // namespace feedline
