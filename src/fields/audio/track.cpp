#include "fields/audio/track.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "codecs/audio/open.h"
#include "core/tensors.h"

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

/// What a SoundPlan writes of one clip, until the longest of the row's is known.
class HeldSound final : public RowSink {
 public:
  std::byte* reserve(std::size_t output, const Shape& wanted) override {
    if (output > 0) return reinterpret_cast<std::byte*>(output == 1 ? &count : &rate);
    shape = wanted;
    samples.resize(bytes_of(DType::kFloat32, shape) / sizeof(float));
    return reinterpret_cast<std::byte*>(samples.data());
  }

  /// Pads each channel or band to `length`. Returns the end of what it wrote.
  float* copy_to(float* to, std::int64_t length) const {
    for (auto from = samples.begin(); from != samples.end(); from += shape.back(), to += length) {
      std::fill(std::copy_n(from, shape.back(), to), to + length, 0.0F);
    }
    return to;
  }

  Shape shape;
  std::vector<float> samples;
  std::int64_t count = 0;
  std::int64_t rate = 0;
};

}  // namespace

SoundTrack::SoundTrack(const StageSpec& stage, const std::string& video, bool is_first)
    : clip_(*as<Clip>(stage.clip->op)),
      mixes_down_(!sets_channels(stage.audio_ops)),
      plan_(stage, {is_first ? "audio" : video + "_audio",
                    {.channels = mixes_down_ ? std::optional(1) : std::nullopt}}),
      outputs_(plan_.outputs()) {
  const std::optional<int> clips = clip_.options().clips;
  if (!clips) return;
  for (Output& output : std::span(outputs_).first(2)) {
    // It is no audio field, or an op after a Map would take the clips for channels.
    output.field =
        Field::array(output.field.name, output.field.dtype, with_rows(*clips, output.field.shape));
  }
}

void SoundTrack::write(const MediaFile& file, std::span<const ChosenClip> clips,
                       std::span<const double> video, const TimeSpan& part, RowContext& row,
                       std::size_t first_output) const {
  if (!clip_.options().clips) {
    return write_clip(file, clips.front().times, video, part, row, first_output);
  }
  std::vector<HeldSound> sounds(clips.size());
  Shape shape;
  for (std::size_t at = 0; at < clips.size(); ++at) {
    RowContext own = {row.sample, clips[at].key, row.workspace, sounds[at], {}};
    write_clip(file, clips[at].times, video, part, own, 0);
    // They differ only in their lengths.
    shape = std::max(shape, with_rows(std::ssize(clips), sounds[at].shape));
    check_byte_limit(bytes_of(DType::kFloat32, shape));
  }
  auto* samples = reinterpret_cast<float*>(row.sink.reserve(first_output, shape));
  auto* counts = reinterpret_cast<std::int64_t*>(row.sink.reserve(first_output + 1, {shape[0]}));
  for (const HeldSound& sound : sounds) {
    samples = sound.copy_to(samples, shape.back());
    *counts++ = sound.count;
  }
  if (outputs_.size() == 2) return;
  std::memcpy(row.sink.reserve(first_output + 2, {}), &sounds.front().rate, sizeof(std::int64_t));
}

void SoundTrack::write_clip(const MediaFile& file, std::span<const double> frames,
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
      outputs_, concat("  decode the clip's sound", mixes_down_ ? ", as one channel\n" : "\n"),
      last_pass);
}

}  // namespace feedline
