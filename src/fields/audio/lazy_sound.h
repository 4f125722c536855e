#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/scratch.h"
#include "core/sound_decoder.h"
#include "feedline/audio_op.h"
#include "kernels/polyphase.h"

namespace feedline {

/// A sound's origin and the steps that change it. When its samples are needed, the range that each
/// step reads is worked out from the last to the first, and only that is decoded and computed.
class LazySound final : public Sound {
 public:
  /// The origins are borrowed until the sound is written.
  void open(SoundDecoder& decoder);
  /// A rate of zero is unknown. The samples from `count` on are padding.
  void open(const float* planes, int channels, std::int64_t length, int rate, std::int64_t count);
  /// One channel that is all padding.
  void open_silence(int rate);

  int rate() const override;
  int channels() const override { return channels_; }
  std::int64_t length() const override { return steps_.back().length; }
  /// Zero if it is unknown.
  int stated_rate() const { return rate_; }
  /// The samples from this one on are padding.
  std::int64_t count() const { return count_; }

  void crop(std::int64_t start, std::int64_t length) override;
  void resample(int rate) override;
  void change_speed(double factor) override;
  void mix(int channels) override;
  void amplify(float factor) override;
  Waveform waveform() override;

  /// Each of these ends the sound's use. The first fills length() samples of each channel.
  void write(float* planes);
  /// Of a single channel: all but the zeros at the end that a crop has added.
  std::span<const float> sounding_samples();

  void release_if_large();

 private:
  struct Step {
    std::int64_t length;    // Of its result.
    std::int64_t sounding;  // From here on its result is zeros.
    std::int64_t start = 0;
    float gain = 1;
    std::shared_ptr<const PolyphaseFilter> filter = {};
  };

  /// Some of a step's result, outside which it is zeros or not needed.
  struct Piece {
    std::int64_t begin = 0;
    std::int64_t end = 0;
    float* data = nullptr;  // Each plane has end - begin samples.

    std::int64_t size() const { return end - begin; }
  };

  void change_rate(std::int64_t up, std::int64_t down);
  int plane_count() const { return mixes_down_ ? 1 : origin_channels_; }
  /// Memory that the latest piece does not lie in.
  float* take_planes(std::int64_t planes, std::int64_t size);
  Piece compute();
  void read_origin(Piece& piece);
  void filter(const PolyphaseFilter& filter, const Piece& input, Piece& output);
  void copy_padded(const Piece& piece, float* planes, std::int64_t size) const;

  SoundDecoder* decoder_ = nullptr;
  const float* origin_ = nullptr;  // If there is no decoder.
  int origin_channels_ = 0;
  // Every step treats the channels alike, so they are averaged first and repeated last.
  bool mixes_down_ = false;
  int channels_ = 0;
  int rate_ = 0;
  std::int64_t count_ = 0;
  std::vector<Step> steps_;  // The first stands for the origin.

  std::map<std::pair<std::int64_t, std::int64_t>, std::shared_ptr<const PolyphaseFilter>> filters_;
  std::array<Scratch<float>, 2> turns_;
  std::size_t turn_ = 0;
  Scratch<float> padded_;
  Scratch<float> lent_;  // What waveform() gave.
};

}  // namespace feedline
