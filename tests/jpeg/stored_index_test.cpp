// Indexes outlive the program that wrote them, so their format must not drift unnoticed.
#include <feedline/feedline.h>
#include <gmock/gmock.h>

#include "jpeg/checks.h"
#include "support/files.h"

namespace feedline::test {
namespace {

/// Of a file that is made long enough for the closest index.
std::vector<std::uint8_t> stored_index(std::string file) {
  file.resize(100'000);
  DecodeMemory memory;
  MemoryIndex index;
  read_region(*open_image(as_bytes(file), memory, &index), {0, 0, 1, 1});
  return index.entries.at(content_key(as_bytes(file)).low);
}

Image flat_grey(Size size, std::uint8_t level) {
  return {size, 3, std::vector<std::uint8_t>(std::size_t{3} * size.height * size.width, level)};
}

TEST(StoredIndex, TheKeyIsXxh3OfTheContent) {
  // XXH3's published 128-bit hash of no bytes.
  const ContentKey key = content_key({});
  EXPECT_EQ(key.high, 0x99aa06d3014798d8);
  EXPECT_EQ(key.low, 0x6001c324468d497f);
}

TEST(StoredIndex, CheckpointsHaveTheDocumentedBytes) {
  // With the standard tables, a grey block of 136 after one of 128 takes 7 bits for its DC of 64,
  // after a 5-bit code, and 4 for its end. An unchanged block takes 2 and 4.
  const std::string file = encode_jpeg(flat_grey({8, 96}, 136), {.quality = 100, .grey = true});
  std::vector<std::uint8_t> expected;
  for (const auto& [distance, dc] :
       {std::pair(0, 0), std::pair(16 + 3 * 6, 64), std::pair(4 * 6, 64)}) {
    const std::uint64_t packed =
        distance + (std::uint64_t{1024} + dc) * (1ULL << 23U) + (1024ULL << 34U) + (1024ULL << 45U);
    for (unsigned byte = 0; byte < 7; ++byte) expected.push_back(packed >> (8 * byte));
  }
  EXPECT_EQ(stored_index(file), expected);
}

TEST(StoredIndex, RowStartsHaveTheDocumentedBytes) {
  // Of 3 rows of 4 blocks, the first has a DC of 64, which takes 7 bits after a code of 2, and the
  // others take a code of 1. That makes 3 bytes. One symbol then ends all bands, in 4 bits.
  const std::string file =
      encode_jpeg(flat_grey({24, 32}, 136),
                  {.quality = 100, .grey = true, .scans = {{{0}, 0, 0}, {{0}, 1, 63}}});
  const auto dc = [](std::uint64_t value) {
    return 1024 + value + (1024ULL << 11U) + (1024ULL << 22U);
  };
  std::vector<std::uint8_t> expected;
  for (const auto& [bit, state] : std::vector<std::pair<std::uint64_t, std::uint64_t>>{
           {0, dc(0)}, {12, dc(64)}, {16, dc(64)}, {24, 0}, {28, 8}, {28, 4}}) {
    for (unsigned byte = 0; byte < 8; ++byte)
      expected.push_back((state << 31U | bit) >> (8 * byte));
  }
  EXPECT_EQ(stored_index(file), expected);
}

TEST(StoredIndex, TheSpacingFollowsFromTheFile) {
  const std::vector<std::uint8_t> bytes(1'000'000);
  const auto spacing_for = [&](std::size_t length) {
    jpeg::Frame frame = {.file = Bytes(bytes).first(length), .size = {375, 500}, .components = 3};
    frame.component[0].blocks = 1;
    return jpeg::SeekIndex::stored_spacing(frame);
  };
  EXPECT_EQ(spacing_for(1'000'000), 4);
  EXPECT_EQ(spacing_for(100'000), 8);
  EXPECT_EQ(spacing_for(13'700), 63);
  EXPECT_EQ(spacing_for(13'600), std::nullopt);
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
