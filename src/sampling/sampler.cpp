// The one place where ranks are dealt their rows. Saved states depend on the exact keys.
#include "feedline/sampler.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

constexpr std::uint64_t kForRows = 1;  // The child of an epoch's key.

std::int64_t step_size(const SamplerContext& context) {
  return context.batch_size * context.ranks.world_size;
}

}  // namespace

std::optional<Deal> deal(const SamplerContext& context, std::int64_t left) {
  const auto [rank, world_size] = context.ranks;
  const std::int64_t step = step_size(context);
  if (left < (context.last_batch == LastBatch::kDrop ? step : 1)) return std::nullopt;
  std::int64_t taken = std::min(left, step);
  if (context.last_batch != LastBatch::kShort) {
    return Deal{rank * context.batch_size, context.batch_size, taken};
  }
  // If the last step would have too few to go round, it shares with the one before it.
  if (left > taken && left - taken < world_size && context.batch_size > 1) taken = left - left / 2;
  if (taken < world_size) return Deal{rank, 1, taken};
  const std::int64_t each = taken / world_size;
  const std::int64_t spare = taken % world_size;
  return Deal{rank * each + std::min<std::int64_t>(rank, spare), each + (rank < spare ? 1 : 0),
              taken};
}

std::uint64_t row_key(const SamplerContext& context, std::int64_t position) {
  return derive_key(derive_key(context.key(), kForRows), position);
}

std::optional<std::int64_t> Sampler::stand_in(std::int64_t /*samples*/, const BatchPlan& plan,
                                              std::int64_t row, int attempt) const {
  const std::int64_t rows = std::ssize(plan.indices);
  if (attempt + 1 >= rows) return std::nullopt;
  return plan.indices[(row + attempt + 1) % rows];
}

Sampler::Batches IndexSampler::begin(const SamplerContext& context, const Checkpoint& from) const {
  const std::int64_t size = epoch_size(context.samples);
  if (from.cursor > size) {
    throw ConfigError(concat("this state is damaged: its cursor, ", from.cursor,
                             ", is outside the ", size, " samples"));
  }
  return [context, size, cursor = from.cursor,
          index_at = size > 0 ? order(context) : Order()]() mutable -> std::optional<BatchPlan> {
    const std::optional<Deal> own = deal(context, size - cursor);
    if (!own) return std::nullopt;
    BatchPlan plan = {std::vector<std::int64_t>(own->rows), std::vector<std::uint64_t>(own->rows),
                      std::vector<std::uint8_t>(own->rows)};
    const std::uint64_t rows_key = derive_key(context.key(), kForRows);
    for (std::int64_t row = 0; row < own->rows; ++row) {
      const std::int64_t position = cursor + own->first + row;
      plan.indices[row] = index_at(position % size);  // Filler rows repeat the epoch's start.
      plan.keys[row] = derive_key(rows_key, position);
      plan.valid[row] = position < size ? 1 : 0;
    }
    cursor += own->taken;
    // A dropped tail counts as taken, so that the epoch stays finished at any other batch size.
    if (!deal(context, size - cursor)) cursor = size;
    plan.checkpoint.cursor = cursor;
    return plan;
  };
}

std::optional<std::int64_t> IndexSampler::batch_count(const SamplerContext& context) const {
  const std::int64_t size = epoch_size(context.samples);
  return context.last_batch == LastBatch::kDrop ? size / step_size(context)
                                                : divide_up(size, step_size(context));
}

std::int64_t IndexSampler::largest_batch(const SamplerContext& context) const {
  if (context.last_batch != LastBatch::kShort) return context.batch_size;
  return std::min(context.batch_size,
                  divide_up<std::int64_t>(epoch_size(context.samples), context.ranks.world_size));
}

}  // namespace feedline
