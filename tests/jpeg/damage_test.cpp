// Damaged files and damaged indexes. The fuzzers run the same checks for much longer.
#include <gmock/gmock.h>

#include "jpeg/checks.h"

namespace feedline::test {
namespace {

using synthetic::encode_jpeg;
using synthetic::make_photo;
using testing::HasSubstr;
using testing::ThrowsMessage;

void damage(std::string& file, Rng& rng) {
  const auto at = static_cast<std::size_t>(rng.integer(2, std::ssize(file) - 1));
  switch (rng.integer(0, 5)) {
    case 0: file[at] = static_cast<char>(rng.bits()); break;
    case 1: file.erase(at, rng.integer(1, 40)); break;
    case 2:
      file.insert(at,
                  {'\xff', static_cast<char>(rng.chance(0.5) ? 0xd0 + rng.integer(0, 9) : 0xff)});
      break;
    case 3:
      file[2 + at % std::min<std::size_t>(600, file.size() - 2)] = static_cast<char>(rng.bits());
      break;
    default: file[at] = static_cast<char>(file[at] ^ (1 << rng.integer(0, 7))); break;
  }
}

TEST(DamagedJpeg, SeekingChangesNeitherPixelsNorVerdict) {
  int taken = 0;
  int bad = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Rng rng(seed);
    const std::string sound = random_jpeg(rng, 80);
    for (int turn = 0; turn < 100; ++turn) {
      std::string file = sound;
      for (std::int64_t left = rng.integer(1, 3); left > 0; --left) damage(file, rng);
      const Comparison result = compare_decoders(as_bytes(file), rng.bits());
      ASSERT_EQ(result.difference, std::nullopt) << "seed " << seed << ", turn " << turn;
      taken += result.ours_took_it ? 1 : 0;
      bad += result.is_bad ? 1 : 0;
    }
  }
  // Or the comparison would have compared little.
  EXPECT_GT(taken, 1000);
  EXPECT_GT(bad, 1000);
}

TEST(DamagedJpeg, AnyTruncationIsRefusedBeforeACropIsChosen) {
  // The thumbnail, in a comment segment, has an end marker of its own.
  const std::string thumbnail = encode_jpeg(make_photo(8, 0));
  const std::size_t length = thumbnail.size() + 2;
  const std::string segment = std::string("\xff\xfe") + static_cast<char>(length >> 8U) +
                              static_cast<char>(length) + thumbnail;
  DecodeMemory memory;
  MemoryIndex index;
  for (const bool progressive : {false, true}) {
    const std::string file =
        encode_jpeg(make_photo(48, 1), {.progressive = progressive}).insert(2, segment);
    for (std::size_t kept = 2; kept < file.size(); ++kept) {
      ASSERT_THAT([&] { open_image(as_bytes(file).first(kept), memory, &index); },
                  ThrowsMessage<DataError>(HasSubstr("truncated")))
          << kept << " bytes";
    }
    EXPECT_EQ(open_image(as_bytes(file + "bytes after the end"), memory, &index)->size(), Size(48));
  }
}

TEST(DamagedJpeg, AMissingStretchIsAnErrorAndGetsNoIndex) {
  std::string file = encode_jpeg(make_photo(300, 1));
  file.erase(file.size() / 2, file.size() / 4);
  DecodeMemory memory;
  MemoryIndex index;
  EXPECT_THAT(
      [&] {
        read_region(*open_image(as_bytes(file), memory, &index), {0, 0, 300, 300});
      },
      ThrowsMessage<DataError>(HasSubstr("damaged")));
  EXPECT_TRUE(index.entries.empty());
}

TEST(DamagedJpeg, LibjpegTakesOverWhereCoefficientsWouldOverflow) {
  std::string file = encode_jpeg(make_photo(100, 1), {.quality = 100});
  const std::size_t quantizers = file.find("\xff\xdb") + 5;
  DecodeMemory memory;
  int taken_over = 0;
  for (int quantizer = 1; quantizer < 256; quantizer += 3) {
    file.replace(quantizers, 64, 64, static_cast<char>(quantizer));
    for (const int shrink : {1, 2, 4, 8}) {
      const auto reader = open_seeking(as_bytes(file), memory, nullptr);
      if (shrink > 1) reader->try_shrink(shrink);
      ASSERT_EQ(read_region(*reader, View::whole(reader->size()).window),
                decode_whole(as_bytes(file), shrink))
          << quantizer << ", shrunk by " << shrink;
      taken_over += reader->gave_up() ? 1 : 0;
    }
  }
  EXPECT_GT(taken_over, 200);
}

TEST(DamagedJpeg, AnUnfinishedProgressionIsLeftToLibjpeg) {
  std::string file = encode_jpeg(make_photo(100, 1), {.progressive = true});
  file.replace(file.rfind("\xff\xda"), std::string::npos, "\xff\xd9");
  DecodeMemory memory;
  const auto reader = open_seeking(as_bytes(file), memory, nullptr);
  EXPECT_EQ(read_region(*reader, View::whole(100).window), decode_whole(as_bytes(file)));
  EXPECT_TRUE(reader->gave_up());
}

TEST(DamagedJpeg, AHugeSizeIsRefusedAtOnce) {
  std::string file = encode_jpeg(make_photo(16, 1));
  file.replace(file.find("\xff\xc0") + 5, 4, "\xf0\xf0\xf0\xf0");
  DecodeMemory memory;
  EXPECT_THAT([&] { open_image(as_bytes(file), memory); },
              ThrowsMessage<DataError>(HasSubstr("250 megapixels")));
}

TEST(DamagedIndex, DecodingStaysInBoundsAndLibjpegTakesOver) {
  DecodeMemory memory;
  int taken_over = 0;
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    Rng rng(seed);
    const std::string file = with_trailer(random_jpeg(rng, 80), rng);
    // Either kind of checkpoint, with a short distance and any state.
    std::vector<std::uint8_t> checkpoint(rng.integer(7, 8));
    for (std::uint8_t& byte : checkpoint) byte = rng.bits();
    std::fill_n(checkpoint.begin() + 1, checkpoint.size() - 5, 0);
    ForgedIndex index(checkpoint);
    const auto reader = open_seeking(as_bytes(file), memory, &index);
    const Size size = reader->size();
    const Image got = read_region(*reader, View::whole(size).window);
    if (!reader->gave_up()) continue;
    ++taken_over;
    const Rect last_row = {size.height - 1, 0, 1, size.width};
    EXPECT_EQ(crop(got, last_row), crop(decode_whole(as_bytes(file)), last_row)) << "seed " << seed;
  }
  EXPECT_GT(taken_over, 5);
}

}  // namespace
}  // namespace feedline::test
