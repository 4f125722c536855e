// Both decoders against plain libjpeg's decode of the whole image, on sound files.
#include <gmock/gmock.h>

#include <filesystem>

#include "codecs/jpeg/idct.h"
#include "codecs/raster.h"
#include "jpeg/checks.h"
#include "support/files.h"
#include "support/targets.h"

namespace feedline::test {
namespace {

using synthetic::encode_jpeg;
using synthetic::make_photo;

bool is_seeking(const RowReader& reader) {
  const auto* ours = dynamic_cast<const jpeg::SeekingReader*>(&reader);
  return ours != nullptr && !ours->gave_up();
}

testing::AssertionResult reads_as(RowReader& reader, const Image& whole, int shrink, Rng& rng) {
  if (shrink > 1 && !reader.try_shrink(shrink))
    return testing::AssertionFailure() << "it will not shrink";
  if (reader.size() != whole.size) return testing::AssertionFailure() << "the size differs";
  const Rect region = random_region(whole.size, rng);
  if (read_region(reader, region) == crop(whole, region)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the pixels differ in " << to_text(region.size()) << " at "
                                     << to_text(Size(region.top, region.left)) << " of "
                                     << to_text(whole.size) << ", shrunk by " << shrink;
}

class EveryTarget : public testing::TestWithParam<std::int64_t> {
  void SetUp() override { limit_target(GetParam()); }
  void TearDown() override { limit_target(0); }
};

TEST_P(EveryTarget, OurDecoderGivesLibjpegsPixels) {
  DecodeMemory memory;
  if (!jpeg::has_vector_kernels()) {
    MemoryIndex index;
    EXPECT_FALSE(
        is_seeking(*open_image(as_bytes(encode_jpeg(make_photo(200, 0))), memory, &index)));
    return;
  }
  int hits = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Rng rng(derive_key(GetParam(), seed));
    const std::string file = with_trailer(random_jpeg(rng, 150), rng);
    for (const int shrink : {1, 2, 4, 8}) {
      const Image whole = decode_whole(as_bytes(file), shrink);
      MemoryIndex index;
      for (IndexStore* store : std::array<IndexStore*, 4>{nullptr, &index, &index, &index}) {
        const auto reader = open_seeking(as_bytes(file), memory, store);
        ASSERT_NE(reader, nullptr) << "seed " << seed;
        ASSERT_TRUE(reads_as(*reader, whole, shrink, rng)) << "seed " << seed;
        ASSERT_TRUE(is_seeking(*reader)) << "seed " << seed;
      }
      hits += index.hits;
    }
  }
  EXPECT_GT(hits, 2000);
}

INSTANTIATE_TEST_SUITE_P(Jpeg, EveryTarget, testing::ValuesIn(every_target()),
                         [](const auto& target) {
                           return std::string(hwy::TargetName(target.param));
                         });

TEST(Jpeg, LibjpegsCropIsThatOfItsWholeDecode) {
  constexpr std::array<Size, 7> kSamplings = {
      {{1, 1}, {1, 2}, {2, 2}, {2, 1}, {1, 4}, {2, 4}, {1, 3}}};
  DecodeMemory memory;
  for (std::uint64_t seed = 0; seed < 700; ++seed) {
    Rng rng(seed);
    const Size sampling = kSamplings.at(seed % kSamplings.size());
    const Size size(static_cast<int>(rng.integer(1, 120)), static_cast<int>(rng.integer(1, 120)));
    const std::string file =
        encode_jpeg(make_photo(size, seed), {.luma_sampling = sampling,
                                             .progressive = rng.chance(0.3),
                                             .grey = rng.chance(0.1),
                                             .restart_interval = rng.chance(0.3) ? 3 : 0});
    for (int shrink = 1; shrink <= (sampling.width > 2 ? 1 : 8); shrink *= 2) {
      const Image whole = decode_whole(as_bytes(file), shrink);
      for (int turn = 0; turn < 4; ++turn) {
        jpeg::LibjpegReader reader(as_bytes(file), memory.rows);
        ASSERT_TRUE(reads_as(reader, whole, shrink, rng)) << "seed " << seed;
      }
    }
  }
}

TEST(Jpeg, AnIndexIsBuiltOnceAndStaysSmall) {
  for (const bool progressive : {false, true}) {
    const std::string file = encode_jpeg(make_photo({375, 500}, 1), {.progressive = progressive});
    const Image whole = decode_whole(as_bytes(file));
    DecodeMemory memory;
    MemoryIndex index;
    Rng rng(0);
    for (int turn = 0; turn < 5; ++turn) {
      const auto reader = open_image(as_bytes(file), memory, &index);
      EXPECT_TRUE(reads_as(*reader, whole, 1, rng));
      EXPECT_TRUE(is_seeking(*reader));
      EXPECT_EQ(index.hits, turn);
    }
    ASSERT_EQ(index.entries.size(), 1);
    EXPECT_LE(index.entries.begin()->second.size() + IndexStore::kOverheadBytes,
              file.size() * (progressive ? 15 : 3) / 100);
  }
}

TEST(Jpeg, ALongScanIsWalkedInManyStretches) {
  DecodeMemory memory;
  for (const int quality : {3, 100}) {
    for (const int restart_interval : {0, 1, 5000}) {
      const std::string file = encode_jpeg(
          make_photo({1200, 1600}, 4), {.quality = quality, .restart_interval = restart_interval});
      const auto reader = open_image(as_bytes(file), memory);
      EXPECT_EQ(read_region(*reader, {0, 0, 1200, 1600}), decode_whole(as_bytes(file)));
      EXPECT_TRUE(is_seeking(*reader));
    }
  }
}

TEST(Jpeg, PaddingAroundTheEndMarkerDoesNotPreventSeeking) {
  std::string file = encode_jpeg(make_photo(200, 1));
  const Image whole = decode_whole(as_bytes(file));
  file.insert(file.size() - 2, std::string(100, '\0') + "\xff\xff").append("a trailer");
  DecodeMemory memory;
  MemoryIndex index;
  const auto reader = open_image(as_bytes(file), memory, &index);
  EXPECT_EQ(read_region(*reader, View::whole(200).window), whole);
  EXPECT_TRUE(is_seeking(*reader));
}

TEST(Jpeg, UncommonKindsGoToLibjpegAndGetNoIndex) {
  const Image photo = make_photo(200, 2);
  DecodeMemory memory;
  MemoryIndex index;
  for (const std::string& file :
       {encode_jpeg(photo, {.luma_sampling = {2, 1}}),
        encode_jpeg(photo, {.luma_sampling = {1, 4}}), encode_jpeg(make_photo(16, 2))}) {
    EXPECT_FALSE(is_seeking(*open_image(as_bytes(file), memory, &index)));
  }
  EXPECT_TRUE(index.entries.empty());
}

TEST(Jpeg, ExtremeShapesAreDecodedBySeeking) {
  DecodeMemory memory;
  for (const Size size : {Size(1, 1), Size(3, 20000), Size(20000, 3)}) {
    for (const bool progressive : {false, true}) {
      const std::string file = encode_jpeg(make_photo(size, 3), {.progressive = progressive});
      const auto reader = open_seeking(as_bytes(file), memory, nullptr);
      EXPECT_EQ(read_region(*reader, View::whole(size).window), decode_whole(as_bytes(file)));
      EXPECT_TRUE(is_seeking(*reader));
    }
  }
}

/// Whether it was decoded by seeking. Nothing if it is no file for this test.
std::optional<bool> check_public_file(const std::filesystem::path& path, DecodeMemory& memory) {
  const std::string file = read_file(path);
  if (!file.starts_with("\xff\xd8")) return std::nullopt;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    EXPECT_EQ(compare_decoders(as_bytes(file), seed).difference, std::nullopt) << path;
  }
  try {
    if (open_if_lossless_jpeg(as_bytes(file))) return std::nullopt;  // libjpeg-turbo 2 cannot.
    const auto reader = open_image(as_bytes(file), memory);
    read_region(*reader, View::whole(reader->size()).window);
  } catch (const DataError&) {
    return std::nullopt;
  }
  const Image whole = decode_whole(as_bytes(file));
  if (whole.channels != 3) return std::nullopt;
  MemoryIndex index;
  Rng rng(file.size());
  for (IndexStore* store : std::array<IndexStore*, 4>{nullptr, &index, &index, &index}) {
    EXPECT_TRUE(reads_as(*open_image(as_bytes(file), memory, store), whole, 1, rng)) << path;
  }
  return index.hits > 0;
}

TEST(Jpeg, PublicFilesGiveLibjpegsPixels) {
  const auto data = public_data();
  if (!data) GTEST_SKIP() << "FEEDLINE_TEST_DATA is not set";
  DecodeMemory memory;
  int by_seeking = 0;
  int by_libjpeg = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(*data)) {
    if (!entry.is_regular_file()) continue;
    if (const std::optional<bool> sought = check_public_file(entry.path(), memory))
      ++(*sought ? by_seeking : by_libjpeg);
  }
  EXPECT_GT(by_seeking, 190);
  EXPECT_GT(by_libjpeg, 50);
}

}  // namespace
}  // namespace feedline::test
