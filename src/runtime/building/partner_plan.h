#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/building/resources.h"

namespace feedline {

/// The other samples that the rows of one batch are combined with. They are read like the rows, and
/// their reads are numbered on from the last row's.
class PartnerPlan {
 public:
  /// That of a batch whose ops take none.
  PartnerPlan() = default;
  PartnerPlan(const Resources& resources, const BatchPlan& plan, std::int64_t epoch);

  std::int64_t epoch() const { return epoch_; }
  /// The index for each read, the rows' first. Empty if the ops take no partners.
  std::span<const std::int64_t> indices() const { return indices_; }
  std::span<const std::uint64_t> keys_of(std::int64_t row) const;
  /// The number of the read of a row's partner.
  std::int64_t read_of(std::int64_t row, std::size_t partner) const;
  std::int64_t row_of(std::int64_t read) const;

  /// Partners come from where stand-ins do, so never from samples that the sampler leaves out. Each
  /// attempt gives another.
  static std::int64_t draw(const SamplePolicy& policy, const BatchPlan& plan, std::int64_t row,
                           std::uint64_t key, int attempt);

 private:
  std::int64_t epoch_ = 0;
  std::vector<std::int64_t> indices_;
  std::vector<std::vector<std::uint64_t>> keys_;  // By row.
  std::vector<std::int64_t> first_reads_;         // By row.
};

}  // namespace feedline
