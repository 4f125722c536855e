// Whisper's features of speech, with an op of one's own:  example_audio FOLDER [DEVICE]
#include <feedline/feedline.h>

#include <iostream>

namespace fl = feedline;

/// Adds faint noise to each sample.
class Dither final : public fl::WaveformOp {
 public:
  void apply(fl::Waveform waveform, fl::Rng& rng) const override {
    for (int channel = 0; channel < waveform.channels; ++channel) {
      for (float& sample : waveform.channel(channel)) {
        sample += static_cast<float>(rng.uniform(-1e-4, 1e-4));
      }
    }
  }
  std::string describe() const override { return "Dither()"; }
};

int main(int argc, char** argv) try {
  if (argc < 2) throw fl::ConfigError("usage: example_audio FOLDER [DEVICE]");
  fl::Loader loader(fl::AudioFolder(argv[1]),
                    {fl::Resample(16000), Dither(), fl::AudioCrop(30, {.start = 0}),
                     fl::LogMel::whisper(), fl::SpecAugment()},
                    {.batch_size = 32, .shuffle = true, .device = argc > 2 ? argv[2] : "auto"});
  std::cout << loader.explain();

  for (const fl::Batch& batch : loader.epoch()) {
    std::cout << "audio:";
    for (const std::int64_t extent : batch["audio"].shape()) std::cout << ' ' << extent;
    std::cout << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
