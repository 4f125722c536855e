#include "runtime/building/partner_plan.h"

#include <algorithm>

namespace feedline {

PartnerPlan::PartnerPlan(const Resources& resources, const BatchPlan& plan, std::int64_t epoch)
    : epoch_(epoch) {
  if (!resources.pipeline.takes_partners()) return;
  indices_ = plan.indices;
  for (std::int64_t row = 0; row < std::ssize(plan.indices); ++row) {
    first_reads_.push_back(std::ssize(indices_));
    keys_.push_back(resources.pipeline.partner_keys(plan.keys[row], epoch));
    for (const std::uint64_t key : keys_.back()) {
      indices_.push_back(draw(resources.policy, plan, row, key, 0));
    }
  }
}

std::span<const std::uint64_t> PartnerPlan::keys_of(std::int64_t row) const {
  return keys_.empty() ? std::span<const std::uint64_t>() : keys_[row];
}

std::int64_t PartnerPlan::read_of(std::int64_t row, std::size_t partner) const {
  return first_reads_[row] + static_cast<std::int64_t>(partner);
}

std::int64_t PartnerPlan::row_of(std::int64_t read) const {
  return std::ranges::upper_bound(first_reads_, read) - first_reads_.begin() - 1;
}

std::int64_t PartnerPlan::draw(const SamplePolicy& policy, const BatchPlan& plan, std::int64_t row,
                               std::uint64_t key, int attempt) {
  // A sampler that can only offer the batch's other rows has none for a batch of one.
  const std::optional<std::int64_t> drawn =
      policy.stand_ins({{plan.indices[row]}, {key}, {1}}, 0, attempt);
  return drawn ? *drawn : plan.indices[derive_key(~key, attempt) % plan.indices.size()];
}

}  // namespace feedline
