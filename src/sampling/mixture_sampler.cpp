// All the epochs of a run are one sequence of positions, which a Huffman tree of the weights splits
// among the sources. Each node sends its left child the nearest whole number to that child's share
// of any prefix, as Bresenham's algorithm does, and is off by half a sample at most. A source
// inherits each ancestor's error in proportion to its own weight. In a Huffman tree the ancestors'
// weights grow at least as fast as the Fibonacci numbers, so the sum is below 1.7 samples.
//
// A position thus becomes a source and a count of that source's earlier rows, which gives the pass
// and the place in it. Saved states depend on the exact values.
#include "sampling/mixture_sampler.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "sampling/choice.h"
#include "sampling/permutation.h"

namespace feedline {
namespace {

__extension__ using WideCount = unsigned __int128;

// A child of the seed that is no epoch's, since passes outlast epochs.
constexpr std::uint64_t kForPasses = std::uint64_t{1} << 63U;

/// They add up to less than 2^63. Scaling by a power of two keeps their ratios exact.
std::vector<std::uint64_t> whole_weights(std::span<const double> weights) {
  const int largest = std::ilogb(std::ranges::max(weights));
  double sum = 0;
  for (const double weight : weights) sum += std::ldexp(weight, -largest);
  std::vector<std::uint64_t> whole;
  for (const double weight : weights) {
    const double scaled = std::ldexp(weight, 61 - largest - std::ilogb(sum));
    whole.push_back(static_cast<std::uint64_t>(std::ceil(scaled)));
  }
  return whole;
}

}  // namespace

MixtureSampler::MixtureSampler(std::span<const std::int64_t> sizes, std::span<const double> weights,
                               std::int64_t length, bool shuffles)
    : length_(length), shuffles_(shuffles), fingerprint_(length) {
  for (const std::int64_t size : sizes) starts_.push_back(starts_.back() + size);
  std::set<std::pair<std::uint64_t, std::size_t>> roots;  // Weights and nodes, the lightest first.
  for (const std::uint64_t weight : whole_weights(weights)) {
    if (weight > 0) roots.emplace(weight, nodes_.size());
    nodes_.push_back({weight});
    fingerprint_ = derive_key(fingerprint_, weight);
  }
  while (roots.size() > 1) {
    const auto [left_weight, left] = roots.extract(roots.begin()).value();
    const auto [right_weight, right] = roots.extract(roots.begin()).value();
    roots.emplace(left_weight + right_weight, nodes_.size());
    nodes_.push_back({left_weight + right_weight, left, right});
  }
  root_ = roots.begin()->second;
}

std::int64_t MixtureSampler::epoch_size(std::int64_t samples) const {
  if (samples == starts_.back()) return length_;
  throw ConfigError(concat("the Mixture's order is of its ", starts_.back(),
                           " samples, and the source says that it has ", samples,
                           ". To change the length of an epoch, pass length= to the Mixture."));
}

IndexSampler::Order MixtureSampler::order(const SamplerContext& context) const {
  const std::uint64_t first = static_cast<std::uint64_t>(context.epoch) * length_;
  return [this, first, key = derive_key(context.seed, kForPasses)](std::int64_t position) {
    return index_at(first + position, key);
  };
}

std::int64_t MixtureSampler::index_at(std::uint64_t position, std::uint64_t key) const {
  std::size_t at = root_;
  while (at >= sources()) {
    const Node& node = nodes_[at];
    const std::uint64_t share = nodes_[node.left].weight;
    const WideCount scaled = WideCount{position} * share + node.weight / 2;
    const auto gone_left = static_cast<std::uint64_t>(scaled / node.weight);
    const bool goes_left = scaled + share >= WideCount{gone_left + 1} * node.weight;
    position = goes_left ? gone_left : position - gone_left;
    at = goes_left ? node.left : node.right;
  }
  const std::int64_t size = starts_[at + 1] - starts_[at];
  const auto place = static_cast<std::int64_t>(position % size);
  if (!shuffles_) return starts_[at] + place;
  return starts_[at] + Permutation(size, derive_key(derive_key(key, at), position / size))(place);
}

std::string MixtureSampler::describe() const {
  return concat("mixed from ", sources(), " sources", shuffles_ ? " in shuffled passes" : "", " (",
                length_, " rows an epoch)");
}

std::optional<std::int64_t> MixtureSampler::stand_in(std::int64_t /*samples*/,
                                                     const BatchPlan& plan, std::int64_t row,
                                                     int attempt) const {
  const auto end = std::ranges::upper_bound(starts_, plan.indices[row]);
  const std::int64_t start = *(end - 1);
  const std::optional<std::int64_t> index = random_stand_in(*end - start, plan.keys[row], attempt);
  return index ? std::optional(start + *index) : std::nullopt;
}

}  // namespace feedline
