// The alias method. There is one cell for each index, and all are equally likely. A light index
// keeps a share of its own cell, and a heavy one fills the rest.
#include "sampling/weights.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/text.h"
#include "feedline/error.h"
#include "feedline/random.h"

namespace feedline {
namespace {

std::int64_t checked_heaviest(std::span<const double> weights) {
  for (std::size_t index = 0; index < weights.size(); ++index) {
    if (std::isfinite(weights[index]) && weights[index] >= 0) continue;
    throw ConfigError(concat("weights must be finite and not negative, and that of sample ", index,
                             " is ", weights[index]));
  }
  const auto heaviest = std::max_element(weights.begin(), weights.end());
  if (heaviest == weights.end() || *heaviest == 0) {
    throw ConfigError("weights are all zero, so there is nothing to draw");
  }
  return heaviest - weights.begin();
}

}  // namespace

Weights::Weights(std::span<const double> weights) {
  const std::int64_t heaviest = checked_heaviest(weights);
  double total = 0;
  cells_.reserve(weights.size());
  for (const double weight : weights) {
    const double relative = std::abs(weight / weights[heaviest]);  // Their sum cannot overflow.
    cells_.push_back({relative, heaviest});
    total += relative;
    fingerprint_ = derive_key(fingerprint_, std::bit_cast<std::uint64_t>(relative));
  }
  fingerprint_ |= 1U;

  const double mean = total / static_cast<double>(cells_.size());
  std::vector<std::int64_t> light;
  std::vector<std::int64_t> heavy;
  for (std::int64_t index = 0; index < std::ssize(cells_); ++index) {
    cells_[index].own_share /= mean;
    (cells_[index].own_share < 1 ? light : heavy).push_back(index);
  }
  // What rounding leaves in either list has a share of all but exactly one.
  while (!light.empty() && !heavy.empty()) {
    Cell& taker = cells_[light.back()];
    light.pop_back();
    taker.alias = heavy.back();
    double& left = cells_[taker.alias].own_share;
    left = (left + taker.own_share) - 1;
    if (left < 1) {
      light.push_back(heavy.back());
      heavy.pop_back();
    }
  }
}

std::int64_t Weights::draw(std::uint64_t key) const {
  Rng rng(key);
  const std::int64_t index = rng.integer(0, std::ssize(cells_) - 1);
  return rng.chance(cells_[index].own_share) ? index : cells_[index].alias;
}

}  // namespace feedline
