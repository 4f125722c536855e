#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "feedline/sampler.h"
#include "feedline/state.h"

namespace feedline::detail {

/// A place in the sequence of batches that all ranks share.
struct Position {
  std::int64_t epoch = 0;
  Checkpoint checkpoint = {};
  bool finished = false;  ///< The epoch has no batch left.

  Position start_of(std::int64_t other_epoch) const { return {other_epoch, {0, checkpoint.state}}; }
  /// This position, or the start of the next epoch if it is finished.
  Position next_batch() const { return finished ? start_of(epoch + 1) : *this; }

  bool operator==(const Position&) const = default;
};

/// A checked plan, with a key and a validity for each row, and the position after it.
struct Step {
  BatchPlan plan;
  Position after;
};

/// A sampler's batches from some position on. It draws one ahead, to know which is an epoch's last.
/// What the sampler throws comes in its batch's place, and ends the stream. Only an interrupt,
/// which is no std::exception, comes at once on the consumer's thread, and the stream then goes on.
class StepStream {
 public:
  StepStream(std::shared_ptr<const Sampler> sampler, const SamplerContext& context, Position from);

  /// Nothing at the end of the epoch.
  std::optional<Step> next();
  /// Goes on into later epochs. Throws ConfigError if one of them is empty.
  Step next_in_any_epoch();

 private:
  Step complete(BatchPlan plan) const;

  std::shared_ptr<const Sampler> sampler_;
  SamplerContext context_;
  Position at_;
  Sampler::Batches batches_;  // Empty until the epoch has begun.
  std::optional<BatchPlan> ahead_;
  std::exception_ptr failure_;       // In place of ahead_.
  std::optional<Step> interrupted_;  // It was about to be returned.
};

/// A sampler with its seed and its position: where each pass starts, and what a saved state says.
/// It is a value, and is not thread-safe.
///
/// One rank among several often looks at a first batch alone. Such a look does not count as a pass,
/// or that rank would be an epoch ahead. A second look in a row does, so that a program that only
/// ever takes first batches gets new ones.
class Schedule {
 public:
  /// A null `sampler` is the one that `shuffle` and `weights` ask for. `drawn_seed` stands in for
  /// an unset seed, or else one is drawn here. Throws ConfigError.
  Schedule(std::shared_ptr<const Sampler> sampler, std::int64_t samples, std::uint64_t fingerprint,
           const LoaderOptions& options, std::optional<std::uint64_t> drawn_seed = {});

  const std::shared_ptr<const Sampler>& sampler() const { return sampler_; }
  /// That of the pass under way, or else of the next.
  SamplerContext context() const;
  /// These two call the sampler.
  std::optional<std::int64_t> batch_count() const { return sampler_->batch_count(context()); }
  std::string describe() const;
  StepStream stream(const Position& from) const { return {sampler_, context_, from}; }

  /// Takes a seed that all ranks have. True if it is another than before.
  bool take_seed(std::uint64_t seed);
  /// Throws ConfigError if ranks would each shuffle by a seed that they drew themselves.
  void require_common_seed() const;

  /// Where the latest pass stands.
  const Position& current() const { return at_; }
  /// Where a new pass would start. It is finished if a restored, finished epoch is pinned.
  Position upcoming() const;
  /// What a saved state holds.
  Position to_save() const { return pin_is_latest_ ? upcoming() : at_; }

  /// Throws ConfigError if the ranks may no longer be in one order.
  void begin_pass();
  /// Counts a batch of the latest pass as delivered.
  void advance(Position&& after) {
    at_ = std::move(after);
    pin_is_latest_ = false;
    ++batches_;
  }
  /// For when only drawing from the sampler shows that the latest pass has no batch left.
  void finish_pass() { at_.finished = true; }
  /// Makes the next pass this epoch.
  void pin(std::int64_t epoch);

  LoaderState save() const;
  /// Throws ConfigError, and changes nothing, for a state from another run. Its seed counts only
  /// against a given one.
  void restore(const LoaderState& state);

 private:
  enum class SeedOrigin : std::uint8_t { kGiven, kDrawn, kTaken };

  bool ranks_share_an_order() const;
  bool was_look() const { return begun_ && may_be_look_ && batches_ <= 1 && !at_.finished; }

  std::shared_ptr<const Sampler> sampler_;
  SamplerContext context_;
  std::uint64_t fingerprint_;
  SeedOrigin seed_origin_;

  Position at_;
  // Of the latest pass.
  Position start_;
  std::int64_t batches_ = 0;
  bool may_be_look_ = false;

  bool begun_ = false;  // A pass has begun since the last restore.
  std::optional<std::int64_t> pin_;
  bool pin_is_latest_ = false;  // No batch was delivered since the pin.
};

}  // namespace feedline::detail
