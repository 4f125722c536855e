#include "feedline/detail/schedule.h"

#include <limits>
#include <utility>

#include "core/failures.h"
#include "core/text.h"
#include "feedline/detail/framework.h"
#include "feedline/error.h"
#include "sampling/choice.h"
#include "sampling/ranks.h"

namespace feedline::detail {
namespace {

std::int64_t checked_batch_size(std::int64_t rows) {
  constexpr std::int64_t kMost = std::int64_t{1} << 24U;
  if (rows >= 1 && rows <= kMost) return rows;
  throw ConfigError(concat("batch_size must be from 1 to ", kMost, ", not ", rows));
}

void check_epoch(std::int64_t epoch) {
  constexpr std::int64_t kLast = std::numeric_limits<std::int64_t>::max() / 2;
  if (epoch >= 0 && epoch <= kLast) return;
  throw ConfigError(concat("an epoch must be from 0 to ", kLast, ", not ", epoch));
}

std::uint64_t first_seed(std::optional<std::uint64_t> given, std::optional<std::uint64_t> drawn) {
  if (given) return *given;
  return drawn ? *drawn : draw_seed();
}

template <typename T>
void expect_same(const char* what, const T& saved, const T& ours) {
  if (saved == ours) return;
  throw ConfigError(concat("this state is from another run: its ", what, " is ", saved,
                           ", and the loader's is ", ours,
                           ". Match it, or start an epoch afresh with set_epoch()."));
}

}  // namespace

StepStream::StepStream(std::shared_ptr<const Sampler> sampler, const SamplerContext& context,
                       Position from)
    : sampler_(std::move(sampler)), context_(context), at_(std::move(from)) {}

std::optional<Step> StepStream::next() {
  if (interrupted_) return std::exchange(interrupted_, std::nullopt);
  if (failure_) std::rethrow_exception(failure_);
  if (at_.finished) return std::nullopt;
  if (!batches_) {
    context_.epoch = at_.epoch;
    Sampler::Batches begun = sampler_->begin(context_, at_.checkpoint);
    ahead_ = begun();
    batches_ = std::move(begun);
  }
  if (!ahead_) return std::nullopt;
  Step step = complete(std::move(*ahead_));
  at_ = step.after;
  try {
    ahead_ = batches_();
    at_.finished = step.after.finished = !ahead_;
  } catch (...) {
    if (sampler_->runs_on_consumer() && !holds<std::exception>(std::current_exception())) {
      interrupted_ = std::move(step);
      batches_ = {};
      throw;
    }
    failure_ = std::current_exception();
  }
  return step;
}

Step StepStream::next_in_any_epoch() {
  if (at_.finished) {
    at_ = at_.next_batch();
    batches_ = {};
  }
  if (std::optional<Step> step = next()) return std::move(*step);
  throw ConfigError(concat("the sampler gives no batch in epoch ", at_.epoch));
}

Step StepStream::complete(BatchPlan plan) const {
  const std::size_t rows = plan.indices.size();
  if (plan.valid.empty()) plan.valid.assign(rows, 1);
  if (plan.keys.empty()) {
    const std::uint64_t key =
        derive_key(row_key(context_, at_.checkpoint.cursor), context_.ranks.rank);
    for (std::size_t row = 0; row < rows; ++row) plan.keys.push_back(derive_key(key, row));
  }
  if (rows == 0 || plan.keys.size() != rows || plan.valid.size() != rows) {
    throw ConfigError(concat("the sampler gave a batch of ", rows, " indices, ", plan.keys.size(),
                             " keys and ", plan.valid.size(),
                             " valid flags. It needs an index, and equally many of each."));
  }
  for (const std::int64_t index : plan.indices) {
    if (index >= 0 && index < context_.samples) continue;
    throw ConfigError(concat("the sampler gave index ", index, ", which is outside the source's ",
                             context_.samples, " samples"));
  }
  Checkpoint after = std::exchange(plan.checkpoint, {});
  if (after.cursor == 0) after.cursor = at_.checkpoint.cursor + 1;
  return {std::move(plan), {at_.epoch, std::move(after)}};
}

Schedule::Schedule(std::shared_ptr<const Sampler> sampler, std::int64_t samples,
                   std::uint64_t fingerprint, const LoaderOptions& options,
                   std::optional<std::uint64_t> drawn_seed)
    : sampler_(sampler ? std::move(sampler) : standard_sampler(samples, options)),
      context_{samples, checked_batch_size(options.batch_size), options.last_batch,
               resolve_ranks(options), first_seed(options.seed, drawn_seed)},
      fingerprint_(fingerprint),
      seed_origin_(options.seed ? SeedOrigin::kGiven : SeedOrigin::kDrawn) {}

SamplerContext Schedule::context() const {
  SamplerContext context = context_;
  context.epoch = begun_ && !at_.finished && !pin_is_latest_ ? at_.epoch : upcoming().epoch;
  return context;
}

std::string Schedule::describe() const {
  const std::string order = sampler_->describe();
  const std::optional<std::int64_t> count = batch_count();
  return concat(context_.samples, " samples", order.empty() ? "" : concat(", ", order, ","), " in ",
                count ? concat(*count, " ") : "", "batches of ", sampler_->largest_batch(context()),
                ", on rank ", context_.ranks.rank, " of ", context_.ranks.world_size,
                ", with seed ", context_.seed);
}

bool Schedule::take_seed(std::uint64_t seed) {
  if (seed_origin_ == SeedOrigin::kDrawn) seed_origin_ = SeedOrigin::kTaken;
  return std::exchange(context_.seed, seed) != seed;
}

bool Schedule::ranks_share_an_order() const {
  return context_.ranks.world_size > 1 && sampler_->is_random();
}

void Schedule::require_common_seed() const {
  if (seed_origin_ != SeedOrigin::kDrawn || !ranks_share_an_order()) return;
  throw ConfigError(concat("the ", context_.ranks.world_size,
                           " ranks must shuffle alike, and without a process group they cannot "
                           "agree on a seed. Pass the same seed= to each."));
}

Position Schedule::upcoming() const {
  if (begun_ && !was_look()) return at_.start_of(pin_.value_or(at_.epoch + 1));
  const Position& from = begun_ ? start_ : at_;
  if (pin_) return pin_ == from.epoch ? from : from.start_of(*pin_);
  return from.next_batch();
}

void Schedule::begin_pass() {
  require_common_seed();
  if (ranks_share_an_order() && begun_ && !pin_ && !at_.finished && !was_look()) {
    throw ConfigError(
        "an epoch was abandoned, and without a process group there is no telling whether every "
        "rank did so. If not, they would read the same samples. Call set_epoch() before each "
        "epoch.");
  }
  const Position start = upcoming();
  may_be_look_ = context_.ranks.world_size > 1 && !(was_look() && start == start_);
  at_ = start_ = start;
  batches_ = 0;
  begun_ = true;
  pin_.reset();
  pin_is_latest_ = false;
}

void Schedule::pin(std::int64_t epoch) {
  check_epoch(epoch);
  pin_ = epoch;
  pin_is_latest_ = true;
}

LoaderState Schedule::save() const {
  require_common_seed();
  const Position at = to_save();
  return {.epoch = at.epoch,
          .cursor = at.checkpoint.cursor,
          .seed = context_.seed,
          .shuffle = sampler_->name(),
          .samples = context_.samples,
          .fingerprint = fingerprint_,
          .weights = sampler_->fingerprint(),
          .sampler_state = at.checkpoint.state,
          .finished = at.finished && sampler_->runs_on_consumer()};
}

void Schedule::restore(const LoaderState& state) {
  if (seed_origin_ == SeedOrigin::kGiven) expect_same("seed", state.seed, context_.seed);
  expect_same("shuffle", state.shuffle, sampler_->name());
  if (state.samples < context_.samples) {
    throw ConfigError(concat(
        "this state is from another run: its data set's size is ", state.samples,
        ", and the loader's is ", context_.samples,
        ". Match it, or start an epoch afresh with set_epoch(). If a folder has images that were "
        "left out then, as release 0.1.0 left out AVIF, HEIC and JPEG XL, name the others in "
        "extensions=."));
  }
  expect_same("data set's size", state.samples, context_.samples);
  if (state.fingerprint != fingerprint_) {
    throw ConfigError(
        "this state is from another data set of the same size: its samples' names or labels "
        "differ. Use that data set, or start an epoch afresh with set_epoch().");
  }
  if (state.weights != sampler_->fingerprint()) {
    throw ConfigError(
        "this state is from another run: its weights differ from the loader's, or its sampler's "
        "settings do. Match them, or start an epoch afresh with set_epoch().");
  }
  check_epoch(state.epoch);
  if (state.cursor < 0) {
    throw ConfigError(concat("this state is damaged: its cursor, ", state.cursor, ", is negative"));
  }
  Position at = {state.epoch, {state.cursor, state.sampler_state}, state.finished};
  if (!sampler_->runs_on_consumer()) {
    // Whether a batch is left may depend on the batch size, which need not be the saved one.
    SamplerContext saved = context_;
    saved.seed = state.seed;
    at.finished = !StepStream(sampler_, saved, at).next();
  }
  take_seed(state.seed);
  // A pin of the restored epoch means the same before the restore as after it.
  if (pin_ != at.epoch) pin_.reset();
  pin_is_latest_ = false;
  at_ = std::move(at);
  begun_ = false;
}

}  // namespace feedline::detail
