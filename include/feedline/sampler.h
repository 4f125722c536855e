// Samplers decide which samples each batch holds. Most derive from IndexSampler, which asks only
// for an epoch's order, and leaves batching, ranks and resuming to the library.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedline/options.h"
#include "feedline/random.h"
#include "feedline/source.h"
#include "feedline/view.h"

namespace feedline {

class AnyOp;

struct Ranks {
  int rank = 0;
  int world_size = 1;
};

/// All that a sampler is told of the loader and the epoch.
struct SamplerContext {
  std::int64_t samples = 0;  ///< The source's size.
  std::int64_t batch_size = 0;
  LastBatch last_batch = LastBatch::kShort;
  Ranks ranks = {};
  std::uint64_t seed = 0;
  std::int64_t epoch = 0;

  /// Keys the epoch's random draws. It is the same on every rank.
  std::uint64_t key() const { return derive_key(seed, epoch); }
};

/// Where a sampler stands. A saved state holds that of the last batch delivered.
struct Checkpoint {
  /// Zero at the start of an epoch, and greater after each batch.
  std::int64_t cursor = 0;
  /// Whatever else the sampler must remember, as UTF-8. It is carried into the next epoch.
  std::string state = {};

  bool operator==(const Checkpoint&) const = default;
};

/// One rank's batch, before it is read.
struct BatchPlan {
  std::vector<std::int64_t> indices;  ///< Into the source. There is at least one.
  /// The key of each row's random draws. If there are none, the loader derives them.
  std::vector<std::uint64_t> keys = {};
  /// Zero for a row that only fills the batch. If there are none, every row is valid.
  std::vector<std::uint8_t> valid = {};
  /// A size for the batch's images, which ops get from Scene::planned_size().
  std::optional<Size> size = {};
  /// After this batch. If its cursor is left at zero, the cursor counts batches.
  Checkpoint checkpoint = {};
};

/// Immutable: all that changes within an epoch lives in the function that begin() returns.
class Sampler {
 public:
  /// Each call gives the next batch, or nothing at the end of the epoch. Calls never overlap.
  using Batches = std::function<std::optional<BatchPlan>()>;

  virtual ~Sampler() = default;

  /// This rank's batches after `from`. Every rank must get equally many. What either function
  /// throws reaches the consumer at that batch, whose next call begins again from there.
  virtual Batches begin(const SamplerContext& context, const Checkpoint& from) const = 0;

  /// The batches in the whole epoch, if that is known.
  virtual std::optional<std::int64_t> batch_count(const SamplerContext& /*context*/) const {
    return {};
  }
  /// The most rows that a batch should have. It only sizes the ring.
  virtual std::int64_t largest_batch(const SamplerContext& context) const {
    return context.batch_size;
  }

  /// A saved state refuses a sampler with another name or fingerprint.
  virtual std::string name() const { return "custom"; }
  virtual std::uint64_t fingerprint() const { return 0; }
  /// For explain().
  virtual std::string describe() const { return "from the sampler " + name(); }

  /// Whether the seed and the epoch decide which samples a rank takes. Ranks must then share both.
  virtual bool is_random() const { return true; }
  /// By default batches are planned far ahead, into later epochs, on a thread of the loader's.
  /// If this is true, they are planned on the consumer's thread, and only once a pass has begun.
  virtual bool runs_on_consumer() const { return false; }

  /// What to try in place of a bad sample in `row`; nothing after the last attempt. Workers call
  /// it at once. By default it is the batch's other rows, since the sampler chose those.
  virtual std::optional<std::int64_t> stand_in(std::int64_t samples, const BatchPlan& plan,
                                               std::int64_t row, int attempt) const;
};

/// One order for all ranks, which is cut into steps and dealt out to them. Its cursor is a position
/// in that order, so a state resumes at any world size and batch size.
class IndexSampler : public Sampler {
 public:
  /// Gives the index at a position from 0 to epoch_size() - 1. Positions come in any order.
  using Order = std::function<std::int64_t(std::int64_t position)>;

  virtual std::int64_t epoch_size(std::int64_t samples) const { return samples; }
  /// It must depend on nothing but the context's samples, seed and epoch. The sampler outlives it.
  virtual Order order(const SamplerContext& context) const = 0;

  Batches begin(const SamplerContext& context, const Checkpoint& from) const final;
  std::optional<std::int64_t> batch_count(const SamplerContext& context) const final;
  std::int64_t largest_batch(const SamplerContext& context) const final;
};

/// One rank's part of a step. Rows count from the step's first.
struct Deal {
  std::int64_t first = 0;
  std::int64_t rows = 0;
  /// The samples that all ranks together take. A row from there on only fills its batch.
  std::int64_t taken = 0;
};

/// Deals out the next step of the `left` samples that remain, so that ranks take equal steps.
/// Nothing if none remain, or too few for last_batch="drop". Beyond two whole steps, the exact
/// value of `left` makes no difference.
std::optional<Deal> deal(const SamplerContext& context, std::int64_t left);

/// The key of the row at a position in the epoch's order.
std::uint64_t row_key(const SamplerContext& context, std::int64_t position);

/// A second base for an op that also decides which samples share a batch, as Buckets does.
class BatchingOp {
 public:
  virtual ~BatchingOp() = default;

  /// The sampler that the loader takes in place of `order`. `ops` are all of the loader's.
  virtual std::shared_ptr<const Sampler> sampler(std::shared_ptr<const IndexSampler> order,
                                                 const AnySource& source,
                                                 const std::vector<AnyOp>& ops,
                                                 const LoaderOptions& options) const = 0;
};

}  // namespace feedline
