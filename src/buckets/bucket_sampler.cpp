// An epoch walks the given order, and puts each position in its bucket's queue. A queue gives a
// step when it holds more than two, since only then does deal() need no exact count. Once the walk
// has ended, the queue with the oldest position goes first.
//
// A checkpoint's cursor counts the samples taken, and its state lists the first undelivered
// position of each bucket, as in "512 3 498". Walking on from the least of those fills the queues
// as they were. Saved states depend on all of this.
#include "buckets/bucket_sampler.h"

#include <algorithm>
#include <deque>
#include <locale>
#include <sstream>
#include <utility>

#include "core/arithmetic.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {

class BucketSampler::Epoch {
 public:
  Epoch(const BucketSampler& sampler, const SamplerContext& context, const Checkpoint& from)
      : sampler_(sampler),
        context_(context),
        size_(sampler.order_->epoch_size(context.samples)),
        taken_(from.cursor),
        starts_(starts_in(from)),
        walked_(std::ranges::min(starts_)),
        queues_(starts_.size()) {
    if (taken_ == size_) return;
    index_at_ = sampler.order_->order(context);
    upcoming_ = find_step();
  }

  std::optional<BatchPlan> operator()() {
    if (!upcoming_) return std::nullopt;
    BatchPlan plan = take_step(*upcoming_);
    plan.checkpoint = checkpoint();
    upcoming_ = find_step();
    // Dropped tails count as taken, so that the epoch stays finished at any other batch size.
    if (!upcoming_) plan.checkpoint = {size_};
    return plan;
  }

 private:
  struct Entry {
    std::int64_t position;
    std::int64_t index;
  };

  std::vector<std::int64_t> starts_in(const Checkpoint& from) const {
    std::vector<std::int64_t> starts(sampler_.sizes_.size());
    // At the start of an epoch, the state is left over from another.
    if (from.cursor == 0 || from.cursor == size_) return starts;
    std::istringstream numbers(from.state);
    numbers.imbue(std::locale::classic());
    const auto is_inside = [&](std::int64_t position) {
      return position >= 0 && position <= size_;
    };
    for (std::int64_t& start : starts) numbers >> start;
    if (numbers && numbers.eof() && is_inside(from.cursor) &&
        std::ranges::all_of(starts, is_inside)) {
      return starts;
    }
    throw ConfigError(
        concat("this state is damaged: it needs a cursor, and a position for each of ",
               starts.size(), " buckets, from 0 to ", size_));
  }

  Checkpoint checkpoint() const {
    Checkpoint saved = {taken_};
    for (std::size_t bucket = 0; bucket < queues_.size(); ++bucket) {
      const std::deque<Entry>& queue = queues_[bucket];
      if (bucket > 0) saved.state += ' ';
      saved.state += std::to_string(queue.empty() ? std::max(starts_[bucket], walked_)
                                                  : queue.front().position);
    }
    return saved;
  }

  /// The bucket that gives the next step, if any does.
  std::optional<std::size_t> find_step() {
    const std::int64_t two_steps = 2 * context_.batch_size * context_.ranks.world_size;
    while (walked_ < size_) {
      const Entry entry = {walked_, index_at_(walked_)};
      const BucketNumber bucket = sampler_.bucket_of(entry.index);
      if (walked_++ < starts_[bucket]) continue;
      queues_[bucket].push_back(entry);
      if (std::ssize(queues_[bucket]) > two_steps) return bucket;
    }
    std::optional<std::size_t> oldest;
    for (std::size_t bucket = 0; bucket < queues_.size(); ++bucket) {
      const std::deque<Entry>& queue = queues_[bucket];
      if (!deal(context_, std::ssize(queue))) continue;
      if (!oldest || queue.front().position < queues_[*oldest].front().position) oldest = bucket;
    }
    return oldest;
  }

  BatchPlan take_step(std::size_t bucket) {
    std::deque<Entry>& queue = queues_[bucket];
    const Deal own = deal(context_, std::ssize(queue)).value();
    BatchPlan plan = {.indices = {}, .size = sampler_.sizes_[bucket]};
    for (std::int64_t row = own.first; row < own.first + own.rows; ++row) {
      const bool is_valid = row < own.taken;
      const Entry& entry = queue[row % own.taken];  // Filler rows repeat the step's start.
      const std::uint64_t key = row_key(context_, entry.position);
      plan.indices.push_back(entry.index);
      plan.keys.push_back(is_valid ? key : derive_key(scramble(key), row));
      plan.valid.push_back(is_valid ? 1 : 0);
    }
    queue.erase(queue.begin(), queue.begin() + own.taken);
    taken_ += own.taken;
    return plan;
  }

  const BucketSampler& sampler_;
  SamplerContext context_;
  std::int64_t size_;
  std::int64_t taken_;
  std::vector<std::int64_t> starts_;  // Each bucket's earlier positions were delivered before.
  std::int64_t walked_;
  std::vector<std::deque<Entry>> queues_;
  IndexSampler::Order index_at_;
  std::optional<std::size_t> upcoming_;
};

BucketSampler::BucketSampler(std::shared_ptr<const IndexSampler> order,
                             std::vector<std::optional<Size>> sizes,
                             std::vector<BucketNumber> table)
    : order_(std::move(order)),
      sizes_(std::move(sizes)),
      table_(std::move(table)),
      fingerprint_(order_->fingerprint()) {
  for (const std::optional<Size>& size : sizes_) {
    if (size) fingerprint_ = derive_key(derive_key(fingerprint_, size->height), size->width);
  }
  for (const BucketNumber bucket : table_) fingerprint_ = derive_key(fingerprint_, bucket);
}

Sampler::Batches BucketSampler::begin(const SamplerContext& context, const Checkpoint& from) const {
  return Epoch(*this, context, from);
}

std::optional<std::int64_t> BucketSampler::batch_count(const SamplerContext& context) const {
  const std::int64_t step = context.batch_size * context.ranks.world_size;
  std::int64_t steps = 0;
  for (const std::int64_t count : count_samples(context)) {
    steps += context.last_batch == LastBatch::kDrop ? count / step : divide_up(count, step);
  }
  return steps;
}

std::string BucketSampler::describe() const {
  const std::string order = order_->describe();
  return concat(order, order.empty() ? "" : " and ", "grouped into ", sizes_.size(), " buckets");
}

BucketNumber BucketSampler::bucket_of(std::int64_t index) const {
  if (index >= 0 && index < std::ssize(table_)) return table_[index];
  throw ConfigError(concat("the sampler gave index ", index, ", which is outside the source's ",
                           table_.size(), " samples"));
}

std::vector<std::int64_t> BucketSampler::count_samples(const SamplerContext& context) const {
  MutexLock lock(mutex_);
  if (counted_key_ == context.key()) return counts_;
  lock.unlock();  // The order may be written in Python, and wait for the GIL.
  std::vector<std::int64_t> counts(sizes_.size());
  const std::int64_t size = order_->epoch_size(context.samples);
  const IndexSampler::Order index_at = size > 0 ? order_->order(context) : nullptr;
  for (std::int64_t position = 0; position < size; ++position) {
    ++counts[bucket_of(index_at(position))];
  }
  lock.lock();
  counted_key_ = context.key();
  counts_ = counts;
  return counts;
}

}  // namespace feedline
