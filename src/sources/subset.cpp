#include "feedline/sources/subset.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/text.h"
#include "feedline/random.h"
#include "sources/digest.h"
#include "sources/indexing.h"
#include "sources/part.h"

namespace feedline {
namespace {

/// Rounds the boundaries and not the sizes, so that each part is within one sample of its share.
std::vector<std::int64_t> part_sizes(const std::vector<double>& fractions, std::int64_t size) {
  constexpr double kTolerance = 1e-6;  // Lets float32 fractions through.
  const double total = std::accumulate(fractions.begin(), fractions.end(), 0.0);
  const bool are_shares = std::abs(total - 1) <= kTolerance;
  const bool are_counts =
      total == static_cast<double>(size) &&
      std::ranges::all_of(fractions, [](double x) { return x == std::floor(x); });
  if (!(are_shares || are_counts) || fractions.empty() || std::ranges::min(fractions) < 0) {
    throw ConfigError(concat("fractions must add up to 1, or be counts that add up to ", size,
                             ", and none may be negative. They are [", join(fractions), "]."));
  }
  std::vector<std::int64_t> sizes;
  double share = 0;
  std::int64_t assigned = 0;
  for (const double fraction : fractions) {
    share += fraction;
    sizes.push_back(size == 0 ? 0
                              : std::llround(share / total * static_cast<double>(size)) - assigned);
    assigned += sizes.back();
    if (sizes.back() == 0 && fraction > 0) {
      warn(concat("a fraction of ", fraction, " of ", size, " samples is an empty part"));
    }
  }
  return sizes;
}

/// The places that each part has left, in a binary tree of sums whose leaves are the parts.
class FreePlaces {
 public:
  explicit FreePlaces(const std::vector<std::int64_t>& sizes)
      : leaves_(std::bit_ceil(sizes.size())), sums_(2 * leaves_) {
    std::ranges::copy(sizes, &sums_[leaves_]);
    for (std::size_t node = leaves_ - 1; node > 0; --node) {
      sums_[node] = sums_[2 * node] + sums_[2 * node + 1];
    }
  }

  /// Takes one of the free places, which are numbered part after part, and returns its part.
  std::size_t take(std::int64_t place) {
    std::size_t node = 1;
    while (node < leaves_) {
      node *= 2;
      if (place >= sums_[node]) place -= sums_[node++];
      --sums_[node];
    }
    return node - leaves_;
  }

 private:
  std::size_t leaves_;
  std::vector<std::int64_t> sums_;
};

}  // namespace

Subset::Subset(AnySource source, std::vector<std::int64_t> indices)
    : source_(std::move(source)),
      traits_(traits_of_part("Subset", *source_)),
      indices_(std::make_shared<const std::vector<std::int64_t>>(std::move(indices))),
      fingerprint_(Digest().add(*source_).add(std::as_bytes(std::span(*indices_))).value()) {
  const std::int64_t count = source_->size();
  for (const std::int64_t index : *indices_) {
    if (index >= 0 && index < count) continue;
    throw ConfigError(concat("indices has ", index, ", and the source has ", count, " samples"));
  }
}

std::int64_t Subset::inner(std::int64_t index) const {
  check_index(index, size());
  return (*indices_)[index];
}

ReadStatus Subset::try_read(std::int64_t index, Sample& sample, const ReadContext& context) const {
  return source_->try_read(inner(index), sample, context);
}

bool Subset::try_read_rows(std::span<const std::int64_t> indices,
                           std::span<std::byte* const> columns, const ReadContext& context) const {
  std::vector<std::int64_t> mapped(indices.size());
  std::ranges::transform(indices, mapped.begin(), [&](std::int64_t index) { return inner(index); });
  return source_->try_read_rows(mapped, columns, context);
}

std::vector<std::int64_t> Subset::labels() const {
  return combined_labels(*this);
}

std::vector<Subset> split(const AnySource& source, const std::vector<double>& fractions,
                          std::uint64_t seed) {
  // People keep a seed to keep their validation set, so nothing here may change what is drawn.
  const std::int64_t size = source->size();
  const std::vector<std::int64_t> sizes = part_sizes(fractions, size);
  std::vector<std::vector<std::int64_t>> members(sizes.size());
  for (std::size_t part = 0; part < sizes.size(); ++part) members[part].reserve(sizes[part]);

  // Each sample takes one of the places that are still free, all equally likely.
  FreePlaces free_places(sizes);
  Rng rng(Digest().add("split").add(seed).value());
  for (std::int64_t index = 0; index < size; ++index) {
    members[free_places.take(rng.integer(0, size - index - 1))].push_back(index);
  }

  std::vector<Subset> parts;
  parts.reserve(members.size());
  for (std::vector<std::int64_t>& indices : members) parts.emplace_back(source, std::move(indices));
  return parts;
}

}  // namespace feedline
