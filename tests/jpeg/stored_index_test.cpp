// Indexes outlive the program that wrote them, so their format must not drift unnoticed.
#include <feedline/feedline.h>
#include <gmock/gmock.h>

#include "codecs/jpeg/seeking_reader.h"
#include "jpeg/checks.h"
#include "support/files.h"

namespace feedline::test {
namespace {

TEST(StoredIndex, TheKeyIsXxh3OfTheContent) {
  // XXH3's published 128-bit hash of no bytes.
  const ContentKey key = jpeg::content_key({});
  EXPECT_EQ(key.high, 0x99aa06d3014798d8);
  EXPECT_EQ(key.low, 0x6001c324468d497f);
}

TEST(StoredIndex, CheckpointsHaveTheDocumentedBytes) {
  // With the standard tables, a grey block of 136 after one of 128 takes 7 bits for its DC of 64,
  // after a 5-bit code, and 4 for its end. An unchanged block takes 2 and 4.
  const Image flat = {{8, 96}, 3, std::vector<std::uint8_t>(std::size_t{8} * 96 * 3, 136)};
  const std::string file = encode_jpeg(flat, {.quality = 100, .grey = true});
  DecodeMemory memory;
  ASSERT_NE(open_seeking(as_bytes(file), memory, 4), nullptr);
  std::vector<std::uint8_t> bytes(memory.seek.scan.index.byte_count());
  ASSERT_TRUE(memory.seek.scan.index.serialize(bytes));

  std::vector<std::uint8_t> expected;
  for (const auto& [distance, dc] :
       {std::pair(0, 0), std::pair(16 + 3 * 6, 64), std::pair(4 * 6, 64)}) {
    const std::uint64_t packed =
        distance + (std::uint64_t{1024} + dc) * (1ULL << 23U) + (1024ULL << 34U) + (1024ULL << 45U);
    for (unsigned byte = 0; byte < 7; ++byte) expected.push_back(packed >> (8 * byte));
  }
  EXPECT_EQ(bytes, expected);
}

TEST(StoredIndex, TheSpacingFollowsFromTheFile) {
  jpeg::Frame frame = {.size = {375, 500}, .components = 3};
  frame.component[0].blocks = 1;
  EXPECT_EQ(jpeg::SeekIndex::spacing_for(frame, 1'000'000), 4);
  EXPECT_EQ(jpeg::SeekIndex::spacing_for(frame, 100'000), 8);
  EXPECT_EQ(jpeg::SeekIndex::spacing_for(frame, 13'700), 63);
  EXPECT_EQ(jpeg::SeekIndex::spacing_for(frame, 13'600), std::nullopt);
}

TEST(StoredIndex, ALaterLoaderFindsItUntilTheCacheIsCleared) {
  const TempDir folder;
  folder.write("data/photo.jpg", encode_jpeg(synthetic::make_photo(300, 0)));
  const std::filesystem::path cache = folder.path() / "cache";
  const auto built_by_a_loader = [&] {
    Loader loader(ImageFolder(folder.path() / "data"), {Decode({.downscale = true}), Resize(30)},
                  {.batch_size = 1, .distributed = false, .threads = 1, .cache_dir = cache});
    EXPECT_EQ(loader.peek().value()["image"].shape(), (Shape{1, 3, 30, 30}));
    return loader.stats().index_built;
  };
  EXPECT_EQ(built_by_a_loader(), 1);
  EXPECT_EQ(built_by_a_loader(), 0);
  EXPECT_EQ(cache_usage(cache).indexed_files, 1);
  clear_cache(cache);
  EXPECT_EQ(cache_usage(cache).index_bytes, 0);
  EXPECT_EQ(built_by_a_loader(), 1);
}

}  // namespace
}  // namespace feedline::test
