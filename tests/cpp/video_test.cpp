// Videos and their sound, for the sanitizers. The ffmpeg program makes the files.
#include <gmock/gmock.h>

#include <cstdlib>
#include <numeric>

#include "codecs/ffmpeg_module.h"
#include "core/media_file.h"
#include "core/text.h"
#include "cpp/batches.h"
#include "support/environment.h"
#include "support/files.h"

namespace feedline::test {
namespace {

constexpr int kVideoFrames = 30;
constexpr int kVideoRate = 10;
constexpr std::size_t kFrameBytes = std::size_t{34} * 50 * 3;

struct Encoding {
  const char* file;
  const char* options;
};

std::ostream& operator<<(std::ostream& out, const Encoding& encoding) {
  return out << encoding.file;
}

/// It is read in pieces, as a file over 16 MiB is.
class PiecewiseFile final : public detail::LargeFile {
 public:
  explicit PiecewiseFile(std::string bytes) : bytes_(std::move(bytes)) {}

  std::int64_t size() const override { return std::ssize(bytes_); }
  void read(std::int64_t offset, std::span<std::byte> into) const override {
    std::ranges::copy(std::as_bytes(std::span(bytes_)).subspan(offset, into.size()), into.begin());
  }
  std::optional<std::string> identity() const override { return bytes_; }

 private:
  std::string bytes_;
};

/// Every third is read in pieces.
FunctionSource videos_of(const std::vector<std::string>& files) {
  return {std::ssize(files), {Field::video("video")}, [=](std::int64_t index, Sample& sample) {
            if (index % 3 < 2) return sample[0].set_bytes(files[index]);
            sample[0].set_large_file(std::make_shared<PiecewiseFile>(files[index]));
          }};
}

class Video : public testing::TestWithParam<Encoding> {
 protected:
  void SetUp() override {
    if (!run_ffmpeg("-version >/dev/null 2>&1")) GTEST_SKIP() << "it needs the ffmpeg program";
    try {
      ffmpeg_module();
    } catch (const ConfigError& error) {
      GTEST_SKIP() << error.what();
    }
    ASSERT_TRUE(run_ffmpeg(concat(
        "-f lavfi -i testsrc2=s=50x34:r=", kVideoRate, ",boxblur=2 -f lavfi -i sine=r=8000 -t ",
        kVideoFrames / kVideoRate, " -g 8 -threads 1 ", GetParam().options, " ", path_)));
    file_ = read_file(path_);
  }

  static bool run_ffmpeg(const std::string& arguments) {
    // NOLINTNEXTLINE(cert-env33-c,concurrency-mt-unsafe): no loader is running.
    return std::system(("ffmpeg -v error -nostdin " + arguments).c_str()) == 0;
  }

  TempDir folder_;
  std::filesystem::path path_ = folder_.path() / GetParam().file;
  std::string file_;
};

INSTANTIATE_TEST_SUITE_P(
    Each, Video,
    testing::Values(Encoding{"h264.mp4", "-c:v libx264 -x264-params open-gop=1 -c:a aac"},
                    Encoding{"vp9.webm", "-c:v libvpx-vp9 -pix_fmt yuv444p10le -c:a libvorbis"},
                    Encoding{"mpeg4.avi", "-c:v mpeg4 -bf 2 -c:a pcm_s16le"}));

TEST_P(Video, HasTheFramesOfDecodingFromTheStart) {
  const Batch whole =
      load_one(videos_of({file_}), {Clip(kVideoFrames, {.start = 0})}, Layout::kNHWC);
  const auto levels = values_of<std::uint8_t>(whole["video"]);
  const auto times = values_of<double>(whole["video_time"]);

  const std::filesystem::path raw = folder_.path() / "frames.rgb";
  ASSERT_TRUE(run_ffmpeg(concat("-i ", path_, " -fps_mode passthrough -pix_fmt rgb24 ", raw)));
  const std::string expected = read_file(raw);
  ASSERT_EQ(expected.size(), levels.size());
  const auto distance = [](int ours, unsigned char theirs) { return std::abs(ours - theirs); };
  EXPECT_LT(std::inner_product(levels.begin(), levels.end(), expected.begin(), std::size_t{0},
                               std::plus(), distance),
            3 * levels.size());

  for (const Clip& clip :
       {Clip(3, {.step = 4}), Clip(2, {.clips = 4}), Clip(5, {.spread = true})}) {
    Loader loader(videos_of(std::vector(9, file_)), {clip},
                  {.batch_size = 9, .layout = Layout::kNHWC, .threads = 2});
    const Batch batch = loader.peek().value();
    const auto* frame = batch["video"].data<std::uint8_t>();
    for (const double time : values_of<double>(batch["video_time"])) {
      const std::size_t number = std::ranges::find(times, time) - times.begin();
      ASSERT_LT(number, times.size());
      EXPECT_TRUE(std::equal(frame, frame + kFrameBytes, &levels[number * kFrameBytes]))
          << clip.describe() << ", frame " << number;
      frame += kFrameBytes;
    }
  }
}

TEST_P(Video, IsTheSameOnAnyThreadsAndOnResuming) {
  const auto make = [&](int threads, bool seek_index) {
    return Loader(videos_of(std::vector(8, file_)),
                  {Clip(3, {.step = 2, .clips = 2, .audio = true}), RandomResizedCrop(20),
                   Buckets({{8, 16}, {16, 8}}), Normalize(0.5, 0.2), SpeedPerturb()},
                  {.batch_size = 2, .shuffle = true, .threads = threads, .seek_index = seek_index});
  };
  Loader alone = make(1, false);
  const Rows expected = rows_of(alone);
  ASSERT_EQ(expected.size(), 8U);

  Loader stopped = make(4, true);
  Rows rows = take_batches(stopped, 1);
  Loader resumed = make(3, true);
  resumed.load_state_dict(stopped.state_dict());
  std::ranges::copy(rows_of(resumed), std::back_inserter(rows));
  EXPECT_EQ(rows, expected);
}

TEST_P(Video, GetsOneVerdictOnDamage) {
  constexpr std::size_t kCuts = 6;
  std::vector<std::string> files(60, file_);
  Rng rng(1);
  for (std::size_t at = 0; at < files.size(); ++at) {
    const auto place = [&] { return rng.integer(0, std::ssize(file_) - 1); };
    if (at < kCuts) files[at].resize(file_.size() * at / (kCuts + 1));
    for (std::size_t change = 0; at >= kCuts && change < at / 2; ++change) {
      files[at][place()] = static_cast<char>(rng.bits());
    }
  }
  files.push_back(file_);

  // A row for each file: its bytes, or the cause of its error.
  const auto outcomes = [&](int threads) {
    Loader loader(videos_of(files),
                  {Clip(4, {.step = 3, .audio = true}), Resize(Size(8, 8)), AudioCrop(0.5)},
                  {.batch_size = 1, .threads = threads, .prefetch = 8});
    Epoch epoch = loader.epoch();
    Rows rows;
    for (std::int64_t index = 0; index < std::ssize(files); ++index) try {
        rows.push_back(rows_of(epoch.next().value()).front());
      } catch (const DataError& error) {
        rows.push_back({index, false, error.cause()});
      }
    return rows;
  };
  const Rows rows = outcomes(1);
  EXPECT_EQ(outcomes(3), rows);
  const Indices sound = indices_of(rows);
  ASSERT_THAT(sound, testing::Contains(std::ssize(files) - 1));
  EXPECT_GE(sound.front(), std::int64_t{kCuts});
  EXPECT_LT(sound.size(), files.size() - kCuts);
}

}  // namespace
}  // namespace feedline::test
