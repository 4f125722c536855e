// What Python's tests cannot reach: each instruction set, and a user's own ops on sounds.
#include "support/targets.h"

#include <gmock/gmock.h>

#include <bit>
#include <numeric>

#include "feedline/loader.h"
#include "feedline/ops/audio.h"

namespace feedline::test {
namespace {

using testing::ElementsAre;

class OneWaveform final : public Source {
 public:
  explicit OneWaveform(std::vector<float> samples) : samples_(std::move(samples)) {}

  std::int64_t size() const override { return 1; }
  Schema schema() const override { return {Field::audio("audio"), Field::label("audio_rate")}; }
  void read(std::int64_t /*index*/, Sample& sample) const override {
    std::ranges::copy(samples_, sample[0].allocate<float>({std::ssize(samples_)}).begin());
    sample[1].set(std::int64_t{10000});
  }

 private:
  std::vector<float> samples_;
};

std::vector<float> sound_after(const std::vector<AnyOp>& ops, std::vector<float> samples) {
  Loader loader(OneWaveform(std::move(samples)), ops, {.batch_size = 1, .seed = 7});
  const Tensor sound = loader.peek().value()["audio"];
  const Shape& shape = sound.shape();
  const auto count = std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
  return {sound.data<float>(), sound.data<float>() + count};
}

std::uint64_t digest_of_sound(const std::vector<AnyOp>& ops) {
  std::vector<float> samples(3001);
  Rng rng(1);
  for (float& sample : samples) sample = static_cast<float>(rng.uniform(-1, 1));
  std::uint64_t digest = 0;
  for (const float value : sound_after(ops, samples)) {
    digest = derive_key(digest, std::bit_cast<std::uint32_t>(value));
  }
  return digest;
}

TEST(Golden, Sounds) {
  on_each_target([] {
    EXPECT_EQ(digest_of_sound({Resample(4001), SpeedPerturb({1.1}), Gain(-3, 3)}),
              0x381481a3a956e89cU);
    EXPECT_EQ(digest_of_sound({Resample(16000), AudioCrop(1), LogMel::whisper(), SpecAugment()}),
              0x3e845f6d9336258U);
    EXPECT_EQ(digest_of_sound({LogMel({.sample_rate = 10000, .n_fft = 105, .power = 1})}),
              0xa1d36b1351d4eab0U);
  });
}

struct Reverse final : WaveformOp {
  void apply(Waveform waveform, Rng& /*rng*/) const override {
    std::ranges::reverse(waveform.channel(0));
  }
};

struct Delay final : SoundOp {
  void run(Sound& sound, Rng& /*rng*/) const override { sound.crop(-2, sound.length() + 2); }
};

TEST(OwnAudioOps, RunAmongTheBuiltInOnes) {
  EXPECT_THAT(sound_after({Delay(), Reverse(), Gain(20), Reverse(), Reverse(),
                           AudioCrop(0.0003, {.start = 0.0001}), Stereo(), Reverse()},
                          {1, 2, 3}),
              ElementsAre(0, 10, 20, 20, 10, 0));
}

TEST(OwnAudioOps, MustGiveWhatTheyPromise) {
  struct Liar final : SoundOp {
    void run(Sound& sound, Rng& /*rng*/) const override { sound.mix(2); }
  };
  EXPECT_THAT([] { sound_after({Liar()}, {1}); },
              testing::ThrowsMessage<DataError>(testing::HasSubstr("output_type()")));
}

}  // namespace
}  // namespace feedline::test
