#include "feedline/ops/buckets.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <utility>

#include "buckets/bucket_sampler.h"
#include "buckets/size_scan.h"
#include "core/text.h"
#include "feedline/error.h"
#include "feedline/ops/decode.h"
#include "ops/arguments.h"
#include "ops/moves.h"

namespace feedline {
namespace {

/// It grows with the distance between two logarithms, and every machine rounds it alike.
double factor_between(double one, double other) {
  return std::max(one, other) / std::min(one, other);
}

}  // namespace

Buckets::Buckets(std::vector<Size> sizes, const BucketsOptions& options)
    : sizes_(std::move(sizes)), options_(options) {
  constexpr std::size_t kMost = std::numeric_limits<BucketNumber>::max();
  if (sizes_.empty() || sizes_.size() > kMost) {
    throw ConfigError(concat("Buckets needs from 1 to ", kMost, " sizes, not ", sizes_.size()));
  }
  for (const Size size : sizes_) check_size("Buckets", size);
}

Buckets Buckets::for_area(std::int64_t area, int step, double max_ratio,
                          const BucketsOptions& options) {
  check_side("Buckets.for_area", "step", step);
  check_within("Buckets.for_area", "max_ratio", max_ratio, {1, 1000});
  if (area < std::int64_t{step} * step || area > std::numeric_limits<int>::max()) {
    throw ConfigError(concat("Buckets.for_area: area must be a number of pixels from ", step, " * ",
                             step, " to 2**31 - 1, such as 1024 * 1024, not ", area));
  }
  const int square = static_cast<int>(std::sqrt(area)) / step * step;
  std::vector<Size> wide;
  for (int height = step; height <= square; height += step) {
    const int width = static_cast<int>(area / height / step * step);
    if (width > height && width <= max_ratio * height) wide.emplace_back(height, width);
  }
  std::vector<Size> sizes = wide;
  sizes.emplace_back(square);
  std::transform(wide.rbegin(), wide.rend(), std::back_inserter(sizes),
                 [](Size size) { return Size(size.width, size.height); });
  return Buckets(std::move(sizes), options);
}

std::size_t Buckets::nearest(Size image) const {
  const double height = image.height;
  const double width = image.width;
  const auto distance = [&](Size size) {
    return std::pair(factor_between(height * size.width, width * size.height),
                     factor_between(height * width, 1.0 * size.height * size.width));
  };
  return std::ranges::min_element(sizes_, {}, distance) - sizes_.begin();
}

void Buckets::run(Scene& scene, Rng& rng) const {
  const Size input = scene.size();
  const std::optional<Size> planned = scene.planned_size();
  const Size size = planned ? *planned : sizes_[nearest(input)];
  const double scale = std::max(1.0 * size.height / input.height, 1.0 * size.width / input.width);
  const Size cover = whole_size("Buckets", round_half_even(input.height * scale),
                                round_half_even(input.width * scale));
  scene.apply(resized_view(input, cover, {options_.interpolation, options_.antialias}));

  const auto start = [&](int spare) {
    return options_.random_crop ? static_cast<int>(rng.integer(0, spare))
                                : static_cast<int>(round_half_even(spare / 2.0));
  };
  const int top = start(cover.height - size.height);
  const int left = start(cover.width - size.width);
  scene.apply(View::crop({top, left, size.height, size.width}));
}

std::optional<Size> Buckets::output_size(std::optional<Size> /*input*/) const {
  return sizes_.size() == 1 ? std::optional(sizes_.front()) : std::nullopt;
}

std::string Buckets::describe() const {
  std::vector<std::string> sizes;
  for (const Size size : sizes_) sizes.push_back(to_text(size));
  return concat("Buckets([", join(sizes), "], ",
                describe_filter(options_.interpolation, options_.antialias),
                options_.random_crop ? ", random_crop=True" : "", ")");
}

std::shared_ptr<const Sampler> Buckets::sampler(std::shared_ptr<const IndexSampler> order,
                                                const AnySource& source,
                                                const std::vector<AnyOp>& ops,
                                                const LoaderOptions& options) const {
  const auto* decode = ops.empty() ? nullptr : dynamic_cast<const Decode*>(&*ops.front());
  const bool orients = decode == nullptr || decode->options().orient.value_or(true);
  std::vector<BucketNumber> table(source->size());
  scan_sizes(*source, orients, options, [&](std::int64_t index, std::optional<Size> size) {
    // A bad sample needs a batch too, in which it fails or is replaced.
    table[index] = static_cast<BucketNumber>(nearest(size.value_or(Size(1))));
  });
  std::vector<std::optional<Size>> sizes(sizes_.begin(), sizes_.end());
  return std::make_shared<BucketSampler>(std::move(order), std::move(sizes), std::move(table));
}

}  // namespace feedline
