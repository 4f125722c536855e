// The six promises, each through the public interface.
#include <gtest/gtest.h>

#include <algorithm>

#include "cpp/batches.h"
#include "cpp/reference.h"
#include "support/files.h"
#include "support/throws.h"
#include "synthetic/jpeg_writer.h"

namespace feedline::test {
namespace {

constexpr int kSamples = 23;

Loader shuffled(LoaderOptions options, const AnySource& source = pictures(kSamples)) {
  options.shuffle = true;
  options.seed = 7;
  return {source, training_ops(), options};
}

void extend(Rows& rows, const Rows& more) {
  rows.insert(rows.end(), more.begin(), more.end());
}

Rows two_epochs(Loader loader) {
  Rows rows = rows_of(loader);
  extend(rows, rows_of(loader));
  return rows;
}

/// The valid rows of one pass on all ranks, step by step and rank by rank.
Rows run_world(int world_size, LoaderOptions options, const std::optional<LoaderState>& from = {}) {
  std::vector<Epoch> passes;
  options.world_size = world_size;
  for (options.rank = 0; options.rank < world_size; ++*options.rank) {
    Loader loader = shuffled(options);
    if (from) loader.load_state_dict(*from);
    passes.push_back(loader.epoch());
  }
  Rows rows;
  while (const std::optional<Batch> first = passes[0].next()) {
    extend(rows, rows_of(*first));
    for (int rank = 1; rank < world_size; ++rank) {
      const Batch batch = passes[rank].next().value();
      EXPECT_GE(batch.size(), first->size() - 1);
      extend(rows, rows_of(batch));
    }
  }
  for (Epoch& pass : passes) EXPECT_FALSE(pass.next());
  std::erase_if(rows, [](const Row& row) { return !row.valid; });
  return rows;
}

std::string small_jpeg(int seed) {
  return synthetic::encode_jpeg(synthetic::make_photo({40 + seed, 90 - seed}, seed));
}

TEST(SameBytesHoweverItRuns, AtAnyThreadCountPrefetchDepthAndBatchSize) {
  const TempDir folder;
  for (int index = 0; index < kSamples; ++index) {
    folder.write("class/" + std::to_string(index) + ".jpg", small_jpeg(index));
  }
  const ImageFolder photos(folder.path());
  const Rows expected = two_epochs(shuffled({.batch_size = 4, .threads = 1}, photos));
  ASSERT_EQ(expected.size(), 2 * kSamples);
  for (const int threads : {1, 2, 7}) {
    for (const int prefetch : {1, 2, 9}) {
      for (const int rows : {1, 4, 50}) {
        const LoaderOptions options = {
            .batch_size = rows, .threads = threads, .prefetch = prefetch};
        EXPECT_EQ(two_epochs(shuffled(options, photos)), expected)
            << threads << " threads, prefetch " << prefetch << ", batch size " << rows;
      }
    }
  }
}

TEST(SameBytesHoweverItRuns, AtAnyWorldSize) {
  const Rows expected = run_world(1, {.batch_size = 6});
  for (const int ranks : {2, 3, 5}) EXPECT_EQ(run_world(ranks, {.batch_size = 2}), expected);
}

TEST(SameBytesHoweverItRuns, ButNewOnesForEachSeedAndEpoch) {
  const auto augmented = [](std::uint64_t seed, int epoch) {
    Loader loader(pictures(4), training_ops(), {.batch_size = 4, .seed = seed});
    loader.set_epoch(epoch);
    return rows_of(loader);
  };
  EXPECT_EQ(augmented(1, 1), augmented(1, 1));
  EXPECT_NE(augmented(0, 0), augmented(0, 1));
  EXPECT_NE(augmented(0, 0), augmented(1, 0));
  EXPECT_NE(augmented(0, 1), augmented(1, 0));
}

TEST(ResumeIsExact, AtEveryStep) {
  for (const char* last_batch : {"short", "drop", "pad"}) {
    const LoaderOptions options = {.batch_size = 4, .last_batch = last_batch};
    const Rows expected = two_epochs(shuffled(options));
    for (int steps = 0; steps <= shuffled(options).size(); ++steps) {
      Loader stopped = shuffled(options);
      Rows rows = take_batches(stopped, steps);
      Loader resumed = shuffled(options);
      resumed.load_state_dict(LoaderState::from_json(stopped.state_dict().to_json()));
      extend(rows, rows_of(resumed));
      if (steps < stopped.size()) extend(rows, rows_of(resumed));
      EXPECT_EQ(rows, expected) << last_batch << ", after " << steps;
    }
  }
}

TEST(ResumeIsExact, AtAnotherWorldSize) {
  const Rows whole = run_world(1, {.batch_size = 4});
  for (int steps = 0; steps < 4; ++steps) {
    Loader stopped = shuffled({.batch_size = 3, .rank = 1, .world_size = 2});
    take_batches(stopped, steps);
    for (const int ranks : {1, 3}) {
      EXPECT_EQ(run_world(ranks, {.batch_size = 2}, stopped.state_dict()),
                Rows(whole.begin() + 6 * steps, whole.end()));
    }
  }
}

TEST(ResumeIsExact, AndImmediateFarIntoAHugeSource) {
  constexpr std::int64_t kHuge = std::int64_t{1} << 50U;
  Loader loader(numbers(kHuge), {}, {.batch_size = 4});
  LoaderState state = loader.state_dict();
  state.cursor = kHuge - 6;
  loader.load_state_dict(state);
  EXPECT_EQ(indices_of(rows_of(loader)), counting(kHuge - 6, kHuge));
}

TEST(RanksTakeEqualSteps, AndEachSampleCountsOnce) {
  for (const int ranks : {1, 2, 3, 8, kSamples + 1}) {
    for (const char* last_batch : {"short", "pad"}) {
      Indices indices =
          indices_of(run_world(ranks, {.batch_size = 4, .last_batch = last_batch, .threads = 1}));
      std::sort(indices.begin(), indices.end());
      EXPECT_EQ(indices, counting(0, kSamples)) << ranks << " ranks, " << last_batch;
    }
  }
}

TEST(RanksTakeEqualSteps, WithFillerRowsThatAreRealSamplesMarkedInvalid) {
  Loader loader(numbers(6), {}, {.batch_size = 4, .last_batch = "pad", .rank = 1, .world_size = 2});
  const Batch batch = loader.peek().value();
  EXPECT_EQ(values_of<std::int64_t>(batch["label"]), (Indices{4, 5, 0, 1}));
  EXPECT_EQ(values_of<bool>(batch["valid"]), (std::vector{true, true, false, false}));
  EXPECT_EQ(indices_of(rows_of(batch)), (Indices{4, 5}));
}

TEST(ABatchIsYours, UntilYouDropItEvenAfterItsLoaderIsGone) {
  std::vector<Batch> held;
  {
    Loader loader = shuffled({.batch_size = 2, .prefetch = 1});
    for (int epoch = 0; epoch < 2; ++epoch) {
      for (const Batch& batch : loader.epoch()) held.push_back(batch);
    }
    loader.trim();
    rows_of(loader);
  }
  Rows rows;
  for (const Batch& batch : held) extend(rows, rows_of(batch));
  EXPECT_EQ(rows, two_epochs(shuffled({.batch_size = 2})));
}

// tests/python compares with torchvision itself.
TEST(ThePixelsAreTorchvisions, WithinTwoLevelsOfAnExactAntialiasedFilter) {
  const Image photo = synthetic::make_photo({375, 500}, 1);
  const Image resized = reference::apply({{0, 0, 375, 500}, {256, 341}}, photo);
  const Image expected = reference::apply(View::crop({16, 58, 224, 224}), resized);
  const reference::Difference difference =
      reference::compare(load_image(one_image(photo), {Resize(256), CenterCrop(224)}), expected);
  EXPECT_LE(difference.largest, 2);
  EXPECT_LE(difference.mean, 0.35);
}

TEST(NothingFailsSilently, ABadFileRaisesAtItsBatchAndTheRestArrive) {
  const TempDir folder;
  const std::string good = small_jpeg(0);
  for (const char* name : {"0.jpg", "2.jpg", "3.jpg", "4.jpg"}) folder.write(name, good);
  const std::string cut = folder.write("1.jpg", good.substr(0, good.size() / 2));
  const ImageFolder photos(folder.path());
  std::filesystem::remove(folder.path() / "3.jpg");

  Epoch epoch = Loader(photos, training_ops(), {.batch_size = 1}).epoch();
  EXPECT_EQ(epoch.next().value().indices()[0], 0);
  EXPECT_REFUSED(DataError, cut + " (sample 1)", epoch.next());
  EXPECT_EQ(epoch.next().value().indices()[0], 2);
  EXPECT_REFUSED(DataError, "3.jpg (sample 3): the file cannot be opened", epoch.next());
  EXPECT_EQ(epoch.next().value().indices()[0], 4);
  EXPECT_FALSE(epoch.next());
}

}  // namespace
}  // namespace feedline::test
