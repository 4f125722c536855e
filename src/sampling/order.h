#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "feedline/detail/batch_plan.h"
#include "feedline/detail/deal.h"
#include "feedline/options.h"
#include "feedline/state.h"
#include "sampling/ranks.h"
#include "sampling/weights.h"

namespace feedline {

/// A place in the sequence that all ranks share.
struct Position {
  std::int64_t epoch = 0;
  std::int64_t cursor = 0;  ///< Samples of this epoch that all ranks together have taken.

  bool operator==(const Position&) const = default;
};

/// Which samples this rank takes at each position. A pure function of the seed and the position.
class Order {
 public:
  /// `drawn_seed` stands in for an unset seed, or else one is drawn here. Throws ConfigError if the
  /// options are wrong or leave no batch.
  Order(std::int64_t samples, std::uint64_t fingerprint, const LoaderOptions& options,
        std::optional<std::uint64_t> drawn_seed = {});

  /// Takes a seed that all ranks have. True if the order has changed.
  bool take_seed(std::uint64_t seed);
  /// Throws ConfigError if ranks would each shuffle by a seed that they drew themselves.
  void require_common_seed() const;

  std::int64_t batches_per_epoch() const;
  /// The most rows that any batch has.
  std::int64_t largest_batch() const;
  std::string describe() const;
  std::int64_t samples_per_rank() const { return samples_ / ranks_.world_size; }
  std::int64_t samples() const { return samples_; }
  Ranks ranks() const { return ranks_; }
  /// Whether the seed and the epoch decide which samples a rank takes.
  bool is_shuffled() const { return shuffle_ != Shuffle::Mode::kNone || weights_; }

  /// Whether the epoch has no batch left.
  bool finished(Position at) const {
    return samples_ - at.cursor < (last_batch_ == LastBatch::kDrop ? global_batch() : 1);
  }
  /// One batch on. After the last, the cursor is the size of the data set, dropped tail included,
  /// so that the epoch stays finished under any other batch size.
  Position after(Position at) const {
    at.cursor += deal_at(at).taken;
    if (finished(at)) at.cursor = samples_;
    return at;
  }
  /// `at` itself, or the start of the next epoch if it is finished.
  Position next_batch(Position at) const { return finished(at) ? Position{at.epoch + 1, 0} : at; }

  /// `at` must not be finished.
  void plan(Position at, BatchPlan& plan) const;
  /// The plans from `from` on, through all later epochs.
  std::unique_ptr<detail::PlanStream> stream(Position from) const;

  /// What to try in place of a bad sample whose row has `key`; nothing after the last attempt. It
  /// does not read the seed, so workers may call it during take_seed().
  std::optional<std::int64_t> stand_in(std::uint64_t key, int attempt) const;

  LoaderState save(Position at) const;
  /// Throws ConfigError for a state from another run. Its seed counts only against a given one.
  Position restore(const LoaderState& state) const;

 private:
  enum class SeedOrigin : std::uint8_t { kGiven, kDrawn, kTaken };

  detail::Deal deal_at(Position at) const;
  std::uint64_t weights_fingerprint() const { return weights_ ? weights_->fingerprint() : 0; }
  std::int64_t global_batch() const { return batch_size_ * ranks_.world_size; }

  std::int64_t samples_;
  std::uint64_t fingerprint_;
  std::int64_t batch_size_;
  Choice<Shuffle::Mode> shuffle_;
  std::uint64_t seed_;
  SeedOrigin seed_origin_;
  LastBatch last_batch_;
  Ranks ranks_;
  std::shared_ptr<const Weights> weights_;  // Null without them.
};

/// Throws ConfigError unless it is a possible batch size.
std::int64_t checked_batch_size(std::int64_t rows);

/// Throws ConfigError unless `epoch` is a possible epoch number.
void check_epoch(std::int64_t epoch);

}  // namespace feedline
