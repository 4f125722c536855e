// The interfaces of the ops on sounds, ours and users' alike. Those of a list have this shape:
//
//     sound ops -> at most one SpectrogramOp -> feature ops
//
// They may stand among the ops on images, and inside a ChoiceOp, but for the SpectrogramOp. Each
// runs on every audio field, with the same draws. What op.h says of all ops holds for them too.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "feedline/op.h"

namespace feedline {

/// Samples on a scale of -1 to 1, each channel's after the other's.
struct Waveform {
  float* data = nullptr;
  int channels = 0;
  std::int64_t length = 0;

  std::span<float> channel(int number) const {
    return {data + number * length, data + (number + 1) * length};
  }
};

/// A sound on its way through the ops. Changes are only noted until the samples are needed, so a
/// crop spares the decoding of all that it leaves out, and gives the same samples wherever it
/// stands.
class Sound {
 public:
  virtual ~Sound() = default;

  /// In samples a second. Throws DataError for a waveform whose source did not state it.
  virtual int rate() const = 0;
  virtual int channels() const = 0;
  virtual std::int64_t length() const = 0;

  /// What lies outside the sound is silence.
  virtual void crop(std::int64_t start, std::int64_t length) = 0;
  virtual void resample(int rate) = 0;
  /// Changes tempo and pitch alike, by a factor that is rounded to thousandths.
  virtual void change_speed(double factor) = 0;
  /// Averages all channels into one, or repeats one. Any other change is a DataError.
  virtual void mix(int channels) = 0;
  virtual void amplify(float factor) = 0;

  /// The samples, which may be changed in place. They last until the next change above.
  virtual Waveform waveform() = 0;
};

/// What is known of every sound ahead.
struct SoundType {
  std::optional<int> rate = {};
  std::optional<int> channels = {};
  std::optional<std::int64_t> length = {};
};

class SoundOp : public Op {
 public:
  virtual void run(Sound& sound, Rng& rng) const = 0;

  /// Override it if the op changes the rate or the channels. Stating the length lets the loader
  /// write straight into the batch.
  virtual SoundType output_type(SoundType input) const { return {input.rate, input.channels}; }
};

/// Changes samples in place. They are lent for the length of the call.
class WaveformOp : public SoundOp {
 public:
  virtual void apply(Waveform waveform, Rng& rng) const = 0;

  void run(Sound& sound, Rng& rng) const final { apply(sound.waveform(), rng); }
  SoundType output_type(SoundType input) const final { return input; }
};

/// A row of frames for each band.
struct Spectrogram {
  float* data = nullptr;
  int bands = 0;
  std::int64_t frames = 0;
  std::int64_t count = 0;  ///< The frames from this one on are those of a crop's padding.

  std::span<float> band(int number) const {
    return {data + number * frames, data + (number + 1) * frames};
  }
};

/// Turns a sound into features. Its channels are averaged first.
class SpectrogramOp : public Op {
 public:
  /// A sound of another rate is refused.
  virtual int rate() const = 0;
  virtual int bands() const = 0;
  /// The samples from one frame to the next.
  virtual int hop() const = 0;
  virtual std::int64_t frames(std::int64_t length) const = 0;

  /// The sound has `length` samples, of which those after `samples` are zeros.
  virtual void compute(std::span<const float> samples, std::int64_t length,
                       Spectrogram result) const = 0;
};

/// Changes a spectrogram in place. It is lent for the length of the call.
class FeatureOp : public Op {
 public:
  virtual void apply(Spectrogram features, Rng& rng) const = 0;
};

}  // namespace feedline
