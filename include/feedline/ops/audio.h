// The ops on sounds. Where torchaudio has one, its arguments have that one's names.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "feedline/audio_op.h"
#include "feedline/choice.h"
#include "feedline/sampler.h"

namespace feedline {

/// Gives `rate` samples a second. It is flat up to 90% of the highest frequency that both rates
/// hold, and damps all above that frequency by 96 dB.
class Resample final : public SoundOp {
 public:
  explicit Resample(int rate);

  void run(Sound& sound, Rng& /*rng*/) const override { sound.resample(rate_); }
  SoundType output_type(SoundType input) const override;
  std::string describe() const override;

 private:
  int rate_;
};

/// Averages the channels. The batch then has no axis for them.
class Mono final : public SoundOp {
 public:
  void run(Sound& sound, Rng& /*rng*/) const override { sound.mix(1); }
  SoundType output_type(SoundType input) const override { return {input.rate, 1, input.length}; }
  std::string describe() const override { return "Mono()"; }
};

/// Repeats a single channel, and leaves two as they are. A sound with more is a bad sample.
class Stereo final : public SoundOp {
 public:
  void run(Sound& sound, Rng& /*rng*/) const override { sound.mix(2); }
  SoundType output_type(SoundType input) const override { return {input.rate, 2, input.length}; }
  std::string describe() const override { return "Stereo()"; }
};

/// Where an AudioCrop starts: a number of seconds, "random" or "center".
class AudioStart {
 public:
  enum class Rule : std::uint8_t { kRandom, kCenter };

  template <typename Number>
  requires std::is_arithmetic_v<Number> AudioStart(Number seconds)
      : seconds_(static_cast<double>(seconds)) {}
  AudioStart(const char* name) : rule_(name) {}
  AudioStart(const std::string& name) : rule_(name) {}

  /// If this is set, rule() means nothing.
  std::optional<double> seconds() const { return seconds_; }
  Choice<Rule> rule() const { return rule_; }

 private:
  std::optional<double> seconds_;
  Choice<Rule> rule_ = Rule::kRandom;
};
Spelling spelling(AudioStart::Rule);

struct AudioCropOptions {
  AudioStart start = "random";
  bool pad = true;  ///< Whether silence follows a sound that is too short.
};

/// Keeps a window of the sound, and only that is decoded.
class AudioCrop final : public SoundOp {
 public:
  explicit AudioCrop(double seconds, const AudioCropOptions& options = {});

  void run(Sound& sound, Rng& rng) const override;
  SoundType output_type(SoundType input) const override;
  std::string describe() const override;

 private:
  std::int64_t length_at(int rate) const;

  double seconds_;
  AudioCropOptions options_;
};

/// Amplifies by a number of decibels, drawn uniformly between two bounds. It does not clip.
class Gain final : public SoundOp {
 public:
  explicit Gain(double db) : Gain(db, db) {}
  Gain(double least_db, double most_db);

  void run(Sound& sound, Rng& rng) const override;
  SoundType output_type(SoundType input) const override { return input; }
  std::string describe() const override;

 private:
  std::array<double, 2> db_;
};

/// Plays the sound faster by one of `factors`, each as often, which changes its pitch too.
class SpeedPerturb final : public SoundOp {
 public:
  explicit SpeedPerturb(std::vector<double> factors = {0.9, 1.0, 1.1});

  void run(Sound& sound, Rng& rng) const override;
  std::string describe() const override;

 private:
  std::vector<double> factors_;
};

enum class MelScale : std::uint8_t { kHtk, kSlaney };
Spelling spelling(MelScale);

enum class MelLog : std::uint8_t { kLn, kLog10, kDecibels };
Spelling spelling(MelLog);

enum class MelPadding : std::uint8_t { kReflect, kConstant };
Spelling spelling(MelPadding);

struct LogMelOptions {
  int sample_rate = 16000;
  int n_fft = 400;
  std::optional<int> win_length = {};  ///< Of the periodic Hann window; n_fft by default.
  std::optional<int> hop_length = {};  ///< Half the window by default.
  double f_min = 0;
  std::optional<double> f_max = {};  ///< Half the rate by default.
  int n_mels = 80;
  int power = 2;       ///< 1 weighs magnitudes, and 2 powers.
  bool center = true;  ///< Whether frame n is centred on sample n * hop_length, or starts there.
  Choice<MelPadding> pad_mode = MelPadding::kReflect;
  bool slaney_norm = false;  ///< Whether each band is divided by its width.
  Choice<MelScale> mel_scale = MelScale::kHtk;
  Choice<MelLog> log = MelLog::kLn;
  double floor = 1e-10;  ///< The least number that the logarithm is taken of.
  /// Raises each result to the sound's greatest less this.
  std::optional<double> dynamic_range = {};
  double offset = 0;  ///< Each result then becomes (x + offset) * scale.
  double scale = 1;
  bool drop_last_frame = false;
};

struct SpectrogramPlan;

/// Gives a log-mel spectrogram of shape (n_mels, frames).
class LogMel final : public SpectrogramOp {
 public:
  explicit LogMel(const LogMelOptions& options = {});
  /// Whisper's features. Its large-v3 and turbo models take 128 bands.
  static LogMel whisper(int n_mels = 80);

  const LogMelOptions& options() const { return options_; }
  int rate() const override { return options_.sample_rate; }
  int bands() const override { return options_.n_mels; }
  int hop() const override;
  std::int64_t frames(std::int64_t length) const override;
  void compute(std::span<const float> samples, std::int64_t length,
               Spectrogram result) const override;
  std::string describe() const override;

 private:
  LogMelOptions options_;
  std::shared_ptr<const SpectrogramPlan> plan_;
};

struct SpecAugmentOptions {
  int n_time_masks = 2;
  int time_mask_param = 100;  ///< A mask's width is drawn uniformly, from 0 to this.
  int n_freq_masks = 2;
  int freq_mask_param = 27;
  double p = 1;               ///< The most of the frames that one mask may cover.
  bool zero_masking = false;  ///< Otherwise masks have the features' mean.
};

/// Masks random runs of frames and of bands. It leaves a crop's padding alone.
class SpecAugment final : public FeatureOp {
 public:
  explicit SpecAugment(const SpecAugmentOptions& options = {});

  void apply(Spectrogram features, Rng& rng) const override;
  std::string describe() const override;

 private:
  SpecAugmentOptions options_;
};

/// Batches sounds of like length, so that little is padded. It sorts them by duration into `count`
/// buckets of equally many, and changes no sound.
///
/// Making a loader opens every file, unless the cache folder has its length already. That throws
/// StorageError if the storage fails.
class LengthBuckets final : public SoundOp, public BatchingOp {
 public:
  explicit LengthBuckets(int count = 16);

  void run(Sound& /*sound*/, Rng& /*rng*/) const override {}
  SoundType output_type(SoundType input) const override { return input; }
  std::string describe() const override;

  std::shared_ptr<const Sampler> sampler(std::shared_ptr<const IndexSampler> order,
                                         const AnySource& source, const std::vector<AnyOp>& ops,
                                         const LoaderOptions& options) const override;

 private:
  int count_;
};

}  // namespace feedline
