#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedline/detail/mutex.h"
#include "feedline/sampler.h"

namespace feedline {

using BucketNumber = std::uint16_t;

/// Regroups another sampler's order, so that all the rows of a step, on every rank, are from one
/// bucket. A state resumes at any world size and batch size.
class BucketSampler final : public Sampler {
 public:
  /// `sizes` has an entry for each bucket: its images' size, if it has one. `table` holds each
  /// sample's position there.
  BucketSampler(std::shared_ptr<const IndexSampler> order, std::vector<std::optional<Size>> sizes,
                std::vector<BucketNumber> table);

  Batches begin(const SamplerContext& context, const Checkpoint& from) const override;
  std::optional<std::int64_t> batch_count(const SamplerContext& context) const override;
  std::int64_t largest_batch(const SamplerContext& context) const override {
    return order_->largest_batch(context);
  }

  std::string name() const override { return order_->name() + " in buckets"; }
  std::uint64_t fingerprint() const override { return fingerprint_; }
  std::string describe() const override;

  bool is_random() const override { return order_->is_random(); }
  bool runs_on_consumer() const override { return order_->runs_on_consumer(); }
  std::optional<std::int64_t> stand_in(std::int64_t samples, const BatchPlan& plan,
                                       std::int64_t row, int attempt) const override {
    return order_->stand_in(samples, plan, row, attempt);
  }

 private:
  class Epoch;

  BucketNumber bucket_of(std::int64_t index) const;
  /// How many of the epoch's positions fall into each bucket.
  std::vector<std::int64_t> count_samples(const SamplerContext& context) const;

  std::shared_ptr<const IndexSampler> order_;
  std::vector<std::optional<Size>> sizes_;
  std::vector<BucketNumber> table_;
  std::uint64_t fingerprint_;

  // Counting walks the whole order, and a program may ask for its loader's length at every step.
  mutable Mutex mutex_;
  mutable std::optional<std::uint64_t> counted_key_ GUARDED_BY(mutex_);
  mutable std::vector<std::int64_t> counts_ GUARDED_BY(mutex_);
};

}  // namespace feedline
