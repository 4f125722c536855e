#include "sampling/order.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/arithmetic.h"
#include "core/text.h"
#include "feedline/detail/seed.h"
#include "feedline/error.h"
#include "feedline/random.h"
#include "sampling/block_shuffle.h"
#include "sampling/permutation.h"

namespace feedline {
namespace {

constexpr std::int64_t kMaxBatchSize = std::int64_t{1} << 24U;
constexpr std::int64_t kMaxEpoch = std::numeric_limits<std::int64_t>::max() / 2;

// An epoch's key has one child for each use.
constexpr std::uint64_t kForPermutation = 0;
constexpr std::uint64_t kForSamples = 1;
constexpr std::uint64_t kForWeightedDraws = 2;
// A row's key has a child for each op, counted from zero, and this one.
constexpr std::uint64_t kForStandIns = 0x5354414e44494eU;

// With half of all samples bad, so many fail together once in 10^19 times.
constexpr int kStandInAttempts = 64;

class OrderStream final : public detail::PlanStream {
 public:
  OrderStream(const Order& order, Position from) : order_(order), at_(from) {}

  void next(BatchPlan& plan) override {
    const Position at = order_.next_batch(at_);
    at_ = order_.after(at);
    order_.plan(at, plan);
  }

 private:
  Order order_;
  Position at_;
};

std::uint64_t first_seed(std::optional<std::uint64_t> given, std::optional<std::uint64_t> drawn) {
  if (given) return *given;
  return drawn ? *drawn : detail::draw_seed();
}

template <typename T>
void expect_same(const char* what, const T& saved, const T& ours) {
  if (saved == ours) return;
  throw ConfigError(concat("this state is from another run: its ", what, " is ", saved,
                           ", and the loader's is ", ours,
                           ". Match it, or start an epoch afresh with set_epoch()."));
}

}  // namespace

Order::Order(std::int64_t samples, std::uint64_t fingerprint, const LoaderOptions& options,
             std::optional<std::uint64_t> drawn_seed)
    : samples_(samples),
      fingerprint_(fingerprint),
      batch_size_(checked_batch_size(options.batch_size)),
      shuffle_(options.shuffle.mode()),
      seed_(first_seed(options.seed, drawn_seed)),
      seed_origin_(options.seed ? SeedOrigin::kGiven : SeedOrigin::kDrawn),
      last_batch_(options.last_batch),
      ranks_(resolve_ranks(options)) {
  if (samples_ < 1) throw ConfigError("the source has no samples");
  if (finished({})) {
    throw ConfigError(concat("last_batch=\"drop\" leaves no batch: the source has ", samples_,
                             " samples, and one step takes ", global_batch(),
                             ". Lower batch_size, or use last_batch=\"short\"."));
  }
  if (options.weights.empty()) return;
  if (std::ssize(options.weights) != samples_) {
    throw ConfigError(concat("weights must have one number for each of the ", samples_,
                             " samples, not ", options.weights.size(),
                             ". To weigh classes, give each sample its class's weight."));
  }
  weights_ = std::make_shared<Weights>(options.weights);
}

bool Order::take_seed(std::uint64_t seed) {
  if (seed_origin_ == SeedOrigin::kDrawn) seed_origin_ = SeedOrigin::kTaken;
  return std::exchange(seed_, seed) != seed;
}

void Order::require_common_seed() const {
  if (seed_origin_ != SeedOrigin::kDrawn || ranks_.world_size == 1 || !is_shuffled()) return;
  throw ConfigError(concat("the ", ranks_.world_size,
                           " ranks must shuffle alike, and without a process group they cannot "
                           "agree on a seed. Pass the same seed= to each."));
}

std::int64_t Order::largest_batch() const {
  if (last_batch_ != LastBatch::kShort) return batch_size_;
  return std::min(batch_size_, divide_up<std::int64_t>(samples_, ranks_.world_size));
}

std::int64_t Order::batches_per_epoch() const {
  if (last_batch_ == LastBatch::kDrop) return samples_ / global_batch();
  return divide_up(samples_, global_batch());
}

std::string Order::describe() const {
  const char* shuffled = shuffle_ == Shuffle::Mode::kGlobal   ? ", shuffled,"
                         : shuffle_ == Shuffle::Mode::kBlocks ? ", shuffled in blocks,"
                                                              : "";
  return concat(samples_, " samples", weights_ ? ", drawn by weight," : shuffled, " in ",
                batches_per_epoch(), " batches of ", largest_batch(), ", on rank ", ranks_.rank,
                " of ", ranks_.world_size, ", with seed ", seed_);
}

detail::Deal Order::deal_at(Position at) const {
  const std::int64_t left =
      last_batch_ == LastBatch::kShort ? samples_ - at.cursor : global_batch();
  return detail::deal(left, batch_size_, ranks_.rank, ranks_.world_size);
}

void Order::plan(Position at, BatchPlan& plan) const {
  const detail::Deal deal = deal_at(at);
  const std::int64_t rows = deal.rows;
  plan.indices.resize(rows);
  plan.keys.resize(rows);
  plan.valid.resize(rows);

  const std::uint64_t epoch_key = derive_key(seed_, at.epoch);
  const std::uint64_t samples_key = derive_key(epoch_key, kForSamples);
  const std::uint64_t draws_key = derive_key(epoch_key, kForWeightedDraws);
  const Permutation permutation(samples_, derive_key(epoch_key, kForPermutation));
  const BlockShuffle blocks(samples_, derive_key(epoch_key, kForPermutation));
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t position = at.cursor + deal.first + row;
    const std::int64_t wrapped = position % samples_;  // Filler rows repeat the epoch's start.
    if (weights_) {
      plan.indices[row] = weights_->draw(derive_key(draws_key, wrapped));
    } else if (shuffle_ == Shuffle::Mode::kBlocks) {
      plan.indices[row] = blocks(wrapped);
    } else {
      plan.indices[row] = shuffle_ == Shuffle::Mode::kGlobal ? permutation(wrapped) : wrapped;
    }
    plan.keys[row] = derive_key(samples_key, position);
    plan.valid[row] = position < samples_ ? 1 : 0;
  }
}

std::unique_ptr<detail::PlanStream> Order::stream(Position from) const {
  return std::make_unique<OrderStream>(*this, from);
}

std::optional<std::int64_t> Order::stand_in(std::uint64_t key, int attempt) const {
  if (attempt >= kStandInAttempts) return std::nullopt;
  const std::uint64_t own_key = derive_key(key, kForStandIns);
  if (weights_) return weights_->draw(derive_key(own_key, attempt));
  // A permutation finds even the only good sample of a small set.
  if (attempt >= samples_) return std::nullopt;
  return Permutation(samples_, own_key)(attempt);
}

LoaderState Order::save(Position at) const {
  return {at.epoch,
          at.cursor,
          seed_,
          std::string(shuffle_.name()),
          samples_,
          fingerprint_,
          weights_fingerprint()};
}

Position Order::restore(const LoaderState& state) const {
  if (seed_origin_ == SeedOrigin::kGiven) expect_same("seed", state.seed, seed_);
  expect_same("shuffle", state.shuffle, std::string(shuffle_.name()));
  expect_same("data set's size", state.samples, samples_);
  if (state.fingerprint != fingerprint_) {
    throw ConfigError(
        "this state is from another data set of the same size: its samples' names or labels "
        "differ. Use that data set, or start an epoch afresh with set_epoch().");
  }
  if (state.weights != weights_fingerprint()) {
    throw ConfigError(
        "this state is from another run: its weights differ from the loader's. Match them, or "
        "start an epoch afresh with set_epoch().");
  }
  check_epoch(state.epoch);
  if (state.cursor < 0 || state.cursor > samples_) {
    throw ConfigError(concat("this state is damaged: its cursor, ", state.cursor,
                             ", is outside the ", samples_, " samples"));
  }
  return {state.epoch, state.cursor};
}

std::int64_t checked_batch_size(std::int64_t rows) {
  if (rows >= 1 && rows <= kMaxBatchSize) return rows;
  throw ConfigError(concat("batch_size must be from 1 to ", kMaxBatchSize, ", not ", rows));
}

void check_epoch(std::int64_t epoch) {
  if (epoch < 0 || epoch > kMaxEpoch) {
    throw ConfigError(concat("an epoch must be from 0 to ", kMaxEpoch, ", not ", epoch));
  }
}

}  // namespace feedline
