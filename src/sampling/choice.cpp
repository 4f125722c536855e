#include "sampling/choice.h"

#include "core/text.h"
#include "feedline/error.h"
#include "feedline/ops/views.h"
#include "sampling/block_shuffle.h"
#include "sampling/permutation.h"
#include "sampling/weights.h"

namespace feedline {
namespace {

// Children of an epoch's key.
constexpr std::uint64_t kForPermutation = 0;
constexpr std::uint64_t kForWeightedDraws = 2;
// A row's key has a child for each op, counted from zero, and this one.
constexpr std::uint64_t kForStandIns = 0x5354414e44494eU;

// With half of all samples bad, so many fail together once in 10^19 times.
constexpr int kStandInAttempts = 64;

class ShuffleSampler final : public IndexSampler {
 public:
  explicit ShuffleSampler(Choice<Shuffle::Mode> mode) : mode_(mode) {}

  Order order(const SamplerContext& context) const override {
    const std::uint64_t key = derive_key(context.key(), kForPermutation);
    if (mode_ == Shuffle::Mode::kGlobal) return Permutation(context.samples, key);
    if (mode_ == Shuffle::Mode::kBlocks) return BlockShuffle(context.samples, key);
    return std::identity();
  }

  std::string name() const override { return std::string(mode_.name()); }
  std::string describe() const override {
    if (mode_ == Shuffle::Mode::kBlocks) return "shuffled in blocks";
    return is_random() ? "shuffled" : "";
  }
  bool is_random() const override { return mode_ != Shuffle::Mode::kNone; }

  std::optional<std::int64_t> stand_in(std::int64_t samples, const BatchPlan& plan,
                                       std::int64_t row, int attempt) const override {
    return random_stand_in(samples, plan.keys[row], attempt);
  }

 private:
  Choice<Shuffle::Mode> mode_;
};

class WeightedSampler final : public IndexSampler {
 public:
  explicit WeightedSampler(const LoaderOptions& options)
      : weights_(options.weights), name_(options.shuffle.mode().name()) {}

  Order order(const SamplerContext& context) const override {
    return [this, key = derive_key(context.key(), kForWeightedDraws)](std::int64_t position) {
      return weights_.draw(derive_key(key, position));
    };
  }

  std::string name() const override { return name_; }
  std::uint64_t fingerprint() const override { return weights_.fingerprint(); }
  std::string describe() const override { return "drawn by weight"; }

  std::optional<std::int64_t> stand_in(std::int64_t /*samples*/, const BatchPlan& plan,
                                       std::int64_t row, int attempt) const override {
    if (attempt >= kStandInAttempts) return std::nullopt;
    return weights_.draw(derive_key(derive_key(plan.keys[row], kForStandIns), attempt));
  }

 private:
  Weights weights_;
  std::string name_;  // That of the unused shuffle, which saved states hold.
};

std::shared_ptr<const Sampler> choose_order(const Source& source, const LoaderOptions& options) {
  const Shuffle::Mode shuffle = options.shuffle.mode();
  const bool has_weights = !options.weights.empty();
  if (auto own = source.sampler(shuffle != Shuffle::Mode::kNone)) {
    if (!options.sampler && !has_weights && shuffle != Shuffle::Mode::kBlocks) return own;
    throw ConfigError(concat("the source is a ", own->name(),
                             ", which decides its own order. Leave out sampler, weights and "
                             "shuffle=\"blocks\"."));
  }
  if (!options.sampler) return standard_sampler(source.size(), options);
  if (!has_weights && shuffle == Shuffle::Mode::kNone) return options.sampler;
  throw ConfigError("the sampler decides the order, so leave out shuffle and weights");
}

/// An op that only some samples or views meet cannot decide which samples share a batch.
// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than the ops are nested.
void refuse_batching_inside(const Op& outer) {
  std::vector<std::vector<AnyOp>> lists;
  if (const auto* choice = dynamic_cast<const ChoiceOp*>(&outer)) lists = choice->alternatives();
  if (const auto* views = dynamic_cast<const Views*>(&outer)) {
    for (const Views::Group& group : views->groups()) lists.push_back(group.ops);
  }
  for (const std::vector<AnyOp>& list : lists) {
    for (const AnyOp& op : list) {
      refuse_batching_inside(*op);
      if (dynamic_cast<const BatchingOp*>(&*op) == nullptr) continue;
      throw ConfigError(concat(op->describe(),
                               " decides which samples share a batch, so it cannot ",
                               "stand inside RandomApply, RandomChoice or Views. Put it in the ",
                               "loader's own list of ops."));
    }
  }
}

}  // namespace

std::optional<std::int64_t> random_stand_in(std::int64_t samples, std::uint64_t key, int attempt) {
  // A permutation finds even the only good sample of a small set.
  if (attempt >= kStandInAttempts || attempt >= samples) return std::nullopt;
  return Permutation(samples, derive_key(key, kForStandIns))(attempt);
}

std::shared_ptr<const IndexSampler> standard_sampler(std::int64_t samples,
                                                     const LoaderOptions& options) {
  if (options.weights.empty()) return std::make_shared<ShuffleSampler>(options.shuffle.mode());
  if (std::ssize(options.weights) == samples) return std::make_shared<WeightedSampler>(options);
  throw ConfigError(concat("weights must have one number for each of the ", samples,
                           " samples, not ", options.weights.size(),
                           ". To weigh classes, give each sample its class's weight."));
}

std::shared_ptr<const Sampler> choose_sampler(const AnySource& source,
                                              const std::vector<AnyOp>& ops,
                                              const LoaderOptions& options) {
  if (source->size() < 1) throw ConfigError("the source has no samples");
  std::shared_ptr<const Sampler> sampler = choose_order(*source, options);
  for (const AnyOp& op : ops) refuse_batching_inside(*op);
  for (const AnyOp& op : ops) {
    const auto* batching = dynamic_cast<const BatchingOp*>(&*op);
    if (batching == nullptr) continue;
    auto order = std::dynamic_pointer_cast<const IndexSampler>(sampler);
    if (!order) {
      throw ConfigError(concat(op->describe(), " decides which samples share a batch, and so does ",
                               "the sampler or another op. Leave one of them out."));
    }
    sampler = batching->sampler(std::move(order), source, ops, options);
  }
  return sampler;
}

}  // namespace feedline
