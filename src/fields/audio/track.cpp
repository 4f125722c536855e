#include "fields/audio/track.h"

#include <algorithm>
#include <cmath>

#include "codecs/audio/open.h"

namespace feedline {
namespace {

/// The mean time from one to the next. There are two or more.
double spacing_of(std::span<const double> times) {
  const auto [first, last] = std::ranges::minmax(times);
  return (last - first) / static_cast<double>(times.size() - 1);
}

/// How long a clip lasts: a step for each of its frames, valid or not.
double seconds_of(const Clip& clip, std::span<const double> frames, std::span<const double> video) {
  if (clip.options().fps) return clip.frames() / *clip.options().fps;
  if (frames.size() > 1) return clip.frames() * spacing_of(frames);
  return video.size() > 1 ? clip.frames() * clip.options().step.value_or(1) * spacing_of(video) : 0;
}

}  // namespace

SoundTrack::SoundTrack(const StageSpec& stage, const std::string& video, bool is_first)
    : clip_(*as<Clip>(stage.clip->op)),
      mixes_down_(!sets_channels(stage.audio_ops)),
      plan_(stage, {is_first ? "audio" : video + "_audio",
                    {.channels = mixes_down_ ? std::optional(1) : std::nullopt}}) {}

void SoundTrack::write(const MediaFile& file, std::span<const double> frames,
                       std::span<const double> video, const TimeSpan& part, RowContext& row,
                       std::size_t first_output) const {
  constexpr int kRateOfSilence = 16000;
  LazySound& sound = sound_in(row.workspace);
  const std::unique_ptr<SoundDecoder> decoder = open_sound_track(file);
  decoder ? sound.open(*decoder) : sound.open_silence(plan_.rate().value_or(kRateOfSilence));
  if (mixes_down_) sound.mix(1);

  const auto samples_in = [&](double seconds) {
    return std::llround(std::clamp(seconds * sound.rate(), -0x1p40, 0x1p40));
  };
  const double start = frames.empty() ? 0 : std::ranges::min(frames);
  const auto length = std::max(samples_in(seconds_of(clip_, frames, video)), 1LL);
  sound.crop(samples_in(start - (decoder ? decoder->info().start : 0)),
             std::clamp(samples_in(part.end - start), 1LL, length));
  sound.crop(0, length);
  const ScopedTimer timer(Activity::kWrite);
  plan_.write(sound, row, first_output, decoder != nullptr);
}

std::string SoundTrack::explain(const std::string& last_pass) const {
  return plan_.explain(
      concat("  decode the clip's sound", mixes_down_ ? ", as one channel\n" : "\n"), last_pass);
}

}  // namespace feedline
