#include "feedline/ops/buckets.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "buckets/bucket_sampler.h"
#include "codecs/header.h"
#include "cpp/batches.h"
#include "cpp/sampling_model.h"
#include "cpp/sources.h"
#include "sampling/choice.h"
#include "support/throws.h"

namespace feedline::test {
namespace {

/// A random data set, order and loader. Bucket `b` has the size (b + 1, 1).
struct BucketCase {
  explicit BucketCase(std::uint64_t seed) : rng(seed), table(rng.integer(1, 90)) {
    const std::int64_t buckets = rng.integer(1, 5);
    for (int bucket = 0; bucket < buckets; ++bucket) sizes.emplace_back(bucket + 1, 1);
    for (BucketNumber& bucket : table) {
      bucket = static_cast<BucketNumber>(rng.integer(0, rng.integer(0, buckets - 1)));
    }
    LoaderOptions options = {.shuffle = std::array{"none", "global", "blocks"}[seed % 3]};
    if (seed % 4 == 0) options.weights.assign(table.size(), 1);
    order = standard_sampler(std::ssize(table), options);
    sampler = std::make_shared<BucketSampler>(
        order, std::vector<std::optional<Size>>(sizes.begin(), sizes.end()), table);
    context = {.samples = std::ssize(table),
               .last_batch = static_cast<LastBatch>(rng.integer(0, 2)),
               .seed = seed,
               .epoch = rng.integer(0, 3)};
    context = reshaped();
  }

  /// The context, with another batch size and world size.
  SamplerContext reshaped() {
    SamplerContext other = context;
    other.batch_size = rng.integer(1, 5);
    other.ranks.world_size = static_cast<int>(rng.integer(1, 4));
    return other;
  }

  /// The epoch's draws as the order gives them, but for those that `last` would drop.
  auto expected(LastBatch last) const {
    SamplerContext whole = context;
    whole.last_batch = LastBatch::kShort;
    const auto all = draws_in(steps_of(*order, whole));
    std::vector<std::int64_t> left(sizes.size());
    for (const auto& draw : all) ++left[table[draw.first]];
    const std::int64_t step = context.batch_size * context.ranks.world_size;
    for (std::int64_t& count : left) count -= last == LastBatch::kDrop ? count % step : 0;
    std::remove_const_t<decltype(all)> kept;
    for (const auto& draw : all) {
      if (left[table[draw.first]]-- > 0) kept.push_back(draw);
    }
    std::ranges::sort(kept);
    return kept;
  }

  Rng rng;
  std::vector<BucketNumber> table;
  std::vector<Size> sizes;
  std::shared_ptr<const IndexSampler> order;
  std::shared_ptr<const Sampler> sampler;
  SamplerContext context;
};

TEST(BucketSampler, GivesEachDrawOnceInStepsOfOneBucket) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const BucketCase it(seed);
    const auto steps = steps_of(*it.sampler, it.context);
    ASSERT_EQ(it.sampler->batch_count(it.context), std::ssize(steps));
    auto draws = draws_in(steps);
    std::ranges::sort(draws);
    ASSERT_EQ(draws, it.expected(it.context.last_batch));
    std::int64_t cursor = 0;
    for (const std::vector<BatchPlan>& step : steps) {
      ASSERT_GT(step[0].checkpoint.cursor, std::exchange(cursor, step[0].checkpoint.cursor));
      for (const BatchPlan& plan : step) {
        ASSERT_EQ(plan.checkpoint, step[0].checkpoint);
        const std::int64_t rows = std::ssize(plan.indices);
        ASSERT_LE(rows, it.sampler->largest_batch(it.context));
        ASSERT_TRUE(it.context.last_batch == LastBatch::kShort || rows == it.context.batch_size);
        ASSERT_EQ(plan.size, step[0].size);
        for (const std::int64_t index : plan.indices)
          ASSERT_EQ(it.sizes[it.table[index]], plan.size);
      }
    }
  }
}

TEST(BucketSampler, ResumesAtEveryStepWithTheSameBatches) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const BucketCase it(seed);
    const auto steps = steps_of(*it.sampler, it.context);
    for (std::size_t done = 1; done <= steps.size(); ++done) {
      const auto rest = steps_of(*it.sampler, it.context, steps[done - 1][0].checkpoint);
      ASSERT_EQ(rest.size(), steps.size() - done);
      ASSERT_EQ(draws_in(rest), draws_in(std::span(steps).subspan(done)));
      if (rest.empty()) continue;
      ASSERT_EQ(rest[0][0].checkpoint, steps[done][0].checkpoint);
    }
  }
}

TEST(BucketSampler, LosesAndRepeatsNothingThoughEveryStepHasAnotherShape) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    BucketCase it(seed);
    if (it.context.last_batch == LastBatch::kDrop) continue;
    std::vector<std::vector<BatchPlan>> taken;
    Checkpoint at = {0, "left over from the epoch before"};
    for (auto rest = steps_of(*it.sampler, it.context, at); !rest.empty();
         rest = steps_of(*it.sampler, it.reshaped(), at)) {
      taken.push_back(rest[0]);
      at = rest[0][0].checkpoint;
    }
    auto draws = draws_in(taken);
    std::ranges::sort(draws);
    ASSERT_EQ(draws, it.expected(LastBatch::kShort));
  }
}

TEST(BucketSampler, RefusesADamagedState) {
  const BucketSampler sampler(standard_sampler(4, {}), {1, 2}, {0, 1, 0, 1});
  const SamplerContext context = {.samples = 4, .batch_size = 1};
  EXPECT_EQ(steps_of(sampler, context, {1, "2 1"}).size(), 3);
  for (const char* state : {"", "2", "2 1 0", "2 x", "2 5", "-1 1", "2 99999999999999999999"}) {
    EXPECT_REFUSED(ConfigError, "damaged", sampler.begin(context, {1, state})) << state;
  }
  EXPECT_REFUSED(ConfigError, "damaged", sampler.begin(context, {5, "2 1"}));
}

TEST(Buckets, ChoosesByTheLogarithmOfTheRatioAndThenByArea) {
  const Buckets buckets({{100, 100}, {100, 400}, {400, 400}});
  EXPECT_EQ(buckets.nearest({10, 19}), 0);
  EXPECT_EQ(buckets.nearest({10, 21}), 1);
  EXPECT_EQ(buckets.nearest({300, 300}), 2);
}

TEST(Buckets, GivesEachBatchItsImagesNearestSize) {
  const Buckets buckets({{8, 12}, {10, 10}, {12, 8}});
  const FunctionSource source = pictures(30);
  const Schema schema = source.schema();
  Loader loader(source, {buckets}, {.batch_size = 4, .shuffle = true, .seed = 1});
  Indices seen;
  for (const Batch& batch : loader.epoch()) {
    for (const std::int64_t index : batch.indices()) {
      Sample sample(schema);
      source.read(index, sample);
      const Shape& stored = sample["image"].shape();
      const Size size =
          buckets
              .sizes()[buckets.nearest({static_cast<int>(stored[0]), static_cast<int>(stored[1])})];
      EXPECT_THAT(batch["image"].shape(),
                  testing::ElementsAre(batch.indices().size(), 3, size.height, size.width));
      seen.push_back(index);
    }
  }
  EXPECT_THAT(seen, testing::UnorderedElementsAreArray(counting(0, 30)));
}

TEST(ImageHeader, OfALargeJpegIsFoundInItsStart) {
  using namespace std::string_literals;
  const std::string comment = "\xff\xfe\x80\x02"s + std::string(0x8000, 'x');
  const std::string frame = "\xff\xc0\x00\x0b\x08\x01\x02\x03\x04\x01\x01\x11\x00\xff\xda\x00\x02"s;
  const std::string file = "\xff\xd8"s + comment + frame + std::string(4 << 20, 'x');
  std::int64_t asked = 0;
  const ImageHeader header = read_image_header(std::ssize(file), [&](auto offset, auto count) {
    asked += count;
    return file.substr(offset, count);
  });
  EXPECT_EQ(header.stored, Size(0x102, 0x304));
  EXPECT_LT(asked, 200'000);
}

}  // namespace
}  // namespace feedline::test
