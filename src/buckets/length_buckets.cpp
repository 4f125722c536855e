#include <algorithm>
#include <utility>

#include "buckets/bucket_sampler.h"
#include "buckets/size_scan.h"
#include "core/text.h"
#include "feedline/ops/audio.h"
#include "ops/arguments.h"

namespace feedline {

LengthBuckets::LengthBuckets(int count) : count_(count) {
  check_within("LengthBuckets", "count", count, {1, 10000});
}

std::string LengthBuckets::describe() const {
  return concat("LengthBuckets(", count_, ")");
}

std::shared_ptr<const Sampler> LengthBuckets::sampler(std::shared_ptr<const IndexSampler> order,
                                                      const AnySource& source,
                                                      const std::vector<AnyOp>& /*ops*/,
                                                      const LoaderOptions& options) const {
  const std::vector<int> durations = scan_durations(*source, options);
  std::vector<int> sorted = durations;
  std::ranges::sort(sorted);
  // Each bucket but the first starts at one of these. Equal durations share a bucket, so there may
  // be fewer than were asked for. Saved states depend on this.
  std::vector<int> starts;
  for (std::int64_t bucket = 1; bucket < count_; ++bucket) {
    const int start = sorted[std::ssize(sorted) * bucket / count_];
    if (start > (starts.empty() ? sorted.front() : starts.back())) starts.push_back(start);
  }
  std::vector<BucketNumber> table(durations.size());
  std::ranges::transform(durations, table.begin(), [&](int duration) {
    return static_cast<BucketNumber>(std::ranges::upper_bound(starts, duration) - starts.begin());
  });
  return std::make_shared<BucketSampler>(
      std::move(order), std::vector<std::optional<Size>>(starts.size() + 1), std::move(table));
}

}  // namespace feedline
