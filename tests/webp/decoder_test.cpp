// Our decoder of lossy WebP against libwebp, on each instruction set.
#include "support/targets.h"

#include "codecs/webp/reconstruct.h"
#include "webp/checks.h"

namespace feedline::test {
namespace {

constexpr std::size_t kPlainHeaderBytes = 10;

struct Tally {
  int taken = 0;
  int bad = 0;
  int known_sound = 0;
};

/// Compares two regions of each file. `check` is given the tally wherever our decoder can run.
void compare_all(const std::vector<std::string>& files, const std::function<void(Tally)>& check) {
  on_each_target([&] {
    Tally tally;
    for (std::size_t seed = 0; seed < 2 * files.size(); ++seed) {
      const WebpComparison result = compare_with_libwebp(files[seed / 2], seed);
      ASSERT_EQ(result.difference, std::nullopt) << "file " << seed / 2;
      tally.taken += result.ours_took_it ? 1 : 0;
      tally.bad += result.is_bad ? 1 : 0;
      tally.known_sound += result.was_known_sound ? 1 : 0;
    }
    if (webp::Reconstructor::is_supported()) check(tally);
  });
}

std::vector<std::string> make_files(int count, const std::function<std::string(Rng&)>& make) {
  std::vector<std::string> files;
  for (int seed = 0; seed < count; ++seed) {
    Rng rng(seed);
    files.push_back(make(rng));
  }
  return files;
}

std::string random_bytes(Rng& rng, std::size_t count) {
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(rng.bits());
  return bytes;
}

void flip_a_bit(std::string& bytes, std::size_t from, Rng& rng) {
  char& byte = bytes[rng.integer(static_cast<std::int64_t>(from), std::ssize(bytes) - 1)];
  byte = static_cast<char>(byte ^ (1 << rng.integer(0, 7)));
}

TEST(Webp, GivesLibwebpsPixelsAtAnySizeQualityAndCrop) {
  const auto make = [](Rng& rng) { return random_webp(rng, rng.chance(0.1) ? 300 : 70); };
  compare_all(make_files(300, make), [](Tally tally) {
    EXPECT_EQ(tally.taken, 600);
    EXPECT_EQ(tally.bad, 0);
  });
}

TEST(Webp, LeavesTheOtherKindsToLibwebp) {
  for (const WebpKind kind : {WebpKind::kSimpleFilter, WebpKind::kWithAlpha, WebpKind::kLossless}) {
    const auto make = [kind](Rng& rng) { return random_webp(rng, 50, kind); };
    compare_all(make_files(20, make), [](Tally tally) {
      EXPECT_LT(tally.taken, 20);  // A simple filter of strength 0 is none.
      EXPECT_EQ(tally.bad, 0);
    });
  }
}

// Any bits are a valid frame if there are enough. They reach what libwebp's encoder never writes:
// relative segments, changes to the filter's level, and modes that look outside the picture.
TEST(Webp, AgreesWithLibwebpOnFramesOfRandomBits) {
  const auto make = [](Rng& rng) {
    constexpr int kModeBytes = 1000;
    std::string frame(frame_of(random_webp(rng, 64)).substr(0, kPlainHeaderBytes));
    frame.replace(0, 3, {0x10, kModeBytes / 8, 0});  // A key frame, and its modes' size.
    frame += random_bytes(rng, kModeBytes);
    // The sizes of up to seven partitions, of about 1,300 bytes each.
    for (int partition = 0; partition < 7; ++partition) frame += random_bytes(rng, 1) + '\5' + '\0';
    return file_around(frame + random_bytes(rng, 16000));
  };
  compare_all(make_files(600, make), [](Tally tally) { EXPECT_GT(tally.taken, 200); });
}

TEST(Webp, ThatIsKnownToBeSoundGivesTheSamePixels) {
  const auto make = [](Rng& rng) { return random_webp(rng, 200); };
  compare_all(make_files(40, make), [](Tally tally) { EXPECT_GT(tally.known_sound, 10); });
}

TEST(Webp, WithChangedBitsGetsTheWholeImagesVerdictWhicheverCropIsDrawn) {
  const auto make = [](Rng& rng) {
    std::string frame(frame_of(random_webp(rng, 80)));
    for (auto left = rng.integer(1, 3); left > 0; --left) flip_a_bit(frame, kPlainHeaderBytes, rng);
    return file_around(frame);
  };
  compare_all(make_files(400, make), [](Tally tally) {
    EXPECT_GT(tally.taken, 100);
    EXPECT_GT(tally.bad, 40);
  });
}

TEST(Webp, OfTheOtherKindsGetsTheWholeImagesVerdictToo) {
  for (const WebpKind kind : {WebpKind::kSimpleFilter, WebpKind::kWithAlpha, WebpKind::kLossless}) {
    const auto make = [kind](Rng& rng) {
      std::string file = random_webp(rng, 80, kind);
      flip_a_bit(file, file.size() / 2, rng);
      return file;
    };
    compare_all(make_files(100, make), [](Tally tally) { EXPECT_GT(tally.bad, 0); });
  }
}

TEST(Webp, WhoseFrameEndsEarlyIsBadExactlyWhereLibwebpSaysSo) {
  const auto make = [](Rng& rng) {
    const std::string frame(frame_of(random_webp(rng, 80)));
    return file_around(frame.substr(0, frame.size() - rng.integer(1, 4)));
  };
  compare_all(make_files(100, make), [](Tally tally) {
    EXPECT_GT(tally.taken, 10);
    EXPECT_GT(tally.bad, 10);
  });
}

}  // namespace
}  // namespace feedline::test
