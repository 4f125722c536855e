#include "fields/processor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <set>

#include "codecs/audio/open.h"
#include "fields/audio/field.h"
#include "fields/audio/plan.h"
#include "fields/numbers.h"
#include "fields/segment.h"

namespace feedline {
namespace {

/// The position of a sound's `<name>_rate` or `<name>_count`, if it has that field.
std::optional<std::size_t> find_detail(const StageSpec& stage, const std::string& name) {
  const auto field = std::ranges::find(stage.schema, name, &Field::name);
  if (field == stage.schema.end()) return std::nullopt;
  if (holds_reals(*field) && field->shape.empty()) return field - stage.schema.begin();
  throw ConfigError(concat(stage.owner, " field \"", name,
                           "\" describes a sound, so it must be one number. If it means something "
                           "else, rename it."));
}

class SoundDetail final : public FieldProcessor {
 public:
  using FieldProcessor::FieldProcessor;

  void write(const Value& /*value*/, RowContext& /*row*/) const override {}
  std::string explain(const std::string& /*last_pass*/) const override { return ""; }
};

/// What loading, inspecting and surveying a sound have in common.
class AudioField : public FieldProcessor {
 public:
  AudioField(const StageSpec& stage, std::size_t position)
      : FieldProcessor(stage, position),
        segment_(stage, field_.name),
        rate_(find_detail(stage, field_.name + "_rate")),
        count_(find_detail(stage, field_.name + "_count")) {
    const Shape& shape = field_.shape;
    if (field_.dtype != DType::kFloat32 || shape.empty() || shape.size() > 2 ||
        !std::ranges::all_of(shape, [](auto extent) { return extent > 0 || extent == kVarying; }) ||
        (shape.size() == 2 && shape[0] > kMostPlanes)) {
      refuse_field("is a sound, so it must be float32 of shape (samples) or (channels, samples)");
    }
  }

  void check(const Value& value) const override {
    if (MediaFile::is_in(value)) return;
    const Shape& shape = value.shape();
    if (value.form() != Value::Form::kArray || value.dtype() != DType::kFloat32 || shape.empty() ||
        shape.size() > 2) {
      check_array(value, DType::kFloat32);
    }
    if (value.bytes().empty()) refuse_value("has no samples");
    if (shape.size() == 2 && shape[0] > kMostPlanes) {
      refuse_value(concat("has the shape ", to_text(shape), ". Put its channels first"));
    }
  }

  bool may_be_features() const { return field_.shape.size() == 2 && !rate_; }

  /// Opens the part that the sample chooses. The result must live until the sound is written.
  std::unique_ptr<SoundDecoder> open(Sample& sample, LazySound& sound) const {
    const Value& value = sample[position_];
    if (!MediaFile::is_in(value)) {
      open_waveform(value, sample, sound);
      return nullptr;
    }
    const ScopedTimer timer(Activity::kDecode);
    std::unique_ptr<SoundDecoder> decoder = open_sound(MediaFile(value));
    const auto [first, end] = part_of(decoder->info(), sample);
    sound.open(*decoder);
    sound.crop(first, end - first);
    if (const int rate = rate_ ? number_in(sample, *rate_) : 0; rate > 0) sound.resample(rate);
    return decoder;
  }

 protected:
  static constexpr std::int64_t kMostPlanes = 4096;

  std::pair<std::int64_t, std::int64_t> part_of(const SoundInfo& info, Sample& sample) const {
    const auto length = static_cast<double>(info.length);
    const auto sample_at = [&](double time) {
      return std::llround(std::clamp((time - info.start) * info.rate, 0.0, length));
    };
    const auto [start, end] = segment_.of(sample);
    if (sample_at(start) < sample_at(end)) return {sample_at(start), sample_at(end)};
    throw DataError(concat("it has no sound from ", start, " s to ", end, " s: it lasts from ",
                           info.start, " s to ", info.start + length / info.rate, " s"));
  }

  const Segment segment_;

 private:
  int number_in(Sample& sample, std::size_t position) const {
    const double number = load_real(sample[position].bytes().data(), sample[position].dtype());
    if (number >= 0 && number <= INT32_MAX && number == std::floor(number)) {
      return static_cast<int>(number);
    }
    throw DataError(concat("its \"", stage_.schema[position].name, "\" is ", number,
                           ", which is no whole number of samples"));
  }

  void open_waveform(const Value& value, Sample& sample, LazySound& sound) const {
    const auto* samples = reinterpret_cast<const float*>(value.bytes().data());
    const std::int64_t length = value.shape().back();
    const int channels = value.shape().size() == 2 ? static_cast<int>(value.shape()[0]) : 1;
    std::int64_t count =
        count_ ? std::min<std::int64_t>(number_in(sample, *count_), length) : length;
    // A Map may have put sound where a waveform's padding was, or have made it longer.
    for (int channel = 0; channel < channels && !may_be_features(); ++channel) {
      const float* plane = samples + channel * length;
      if (std::any_of(plane + count, plane + length, [](float x) { return x != 0; }))
        count = length;
    }
    sound.open(samples, channels, length, rate_ ? number_in(sample, *rate_) : 0, count);
  }

  const std::optional<std::size_t> rate_;
  const std::optional<std::size_t> count_;
};

/// Decodes every sample, and writes only what tally() needs.
class AudioInspector final : public AudioField {
 public:
  AudioInspector(const StageSpec& stage, std::size_t position) : AudioField(stage, position) {
    add_output(Field::array(field_.name, DType::kUInt8, {sizeof(Summary)}), column_of<Column>());
  }

  void write(const Value& value, RowContext& row) const override {
    LazySound& sound = sound_in(row.workspace);
    const std::unique_ptr<SoundDecoder> decoder = open(row.sample, sound);
    Summary summary = {{}, sound.stated_rate(), sound.channels(), sound.length()};
    (decoder ? decoder->info().format : "samples")
        .copy(summary.format.data(), summary.format.size() - 1);
    if (decoder) decode(MediaFile(value), *decoder, part_of(decoder->info(), row.sample));
    row.workspace.shape = {sizeof(summary)};
    std::memcpy(reserve(row), &summary, sizeof(summary));
  }

  void tally(const Value& /*value*/, std::span<const std::byte> written, const Shape& /*shape*/,
             CheckReport& report) const override {
    Summary summary;
    std::memcpy(&summary, written.data(), sizeof(summary));
    ++report.formats[summary.format.data()];
    ++report.sample_rates[{summary.rate, summary.channels}];
    if (summary.rate > 0) report.seconds += static_cast<double>(summary.length) / summary.rate;
  }

 private:
  struct Summary {
    std::array<char, 32> format = {};
    int rate = 0;
    int channels = 0;
    std::int64_t length = 0;
  };

  /// A long sound is decoded in pieces, to bound the memory.
  static void decode(const MediaFile& file, SoundDecoder& decoder,
                     std::pair<std::int64_t, std::int64_t> part) {
    const auto [first, end] = part;
    const int channels = decoder.info().channels;
    const std::int64_t most = std::min<std::int64_t>((1 << 24) / channels, end - first);
    std::vector<float> planes(most * channels);
    decoder.read(first, most, planes.data());
    for (std::int64_t at = first + most; at < end; at += most) {
      open_sound(file)->read(at, std::min(most, end - at), planes.data());
    }
  }
};

class AudioProcessor final : public AudioField {
 public:
  AudioProcessor(const StageSpec& stage, std::size_t position)
      : AudioField(stage, position),
        type_(input_type()),
        plan_(stage, {field_.name, type_, field_.shape.size() == 2, may_be_features()}) {
    outputs_ = plan_.outputs();
  }

  void write(const Value& /*value*/, RowContext& row) const override {
    LazySound& sound = sound_in(row.workspace);
    const std::unique_ptr<SoundDecoder> decoder = open(row.sample, sound);
    if (type_.channels.value_or(sound.channels()) != sound.channels()) {
      throw DataError(concat("it has ", sound.channels(), " channels, and the other sounds ",
                             *type_.channels, ". Add Mono() or Stereo() to the ops"));
    }
    if (type_.length.value_or(sound.length()) != sound.length()) {
      refuse_value(concat("has the length ", sound.length(), ", and should have ", *type_.length));
    }
    plan_.write(sound, row, first_output_);
  }

  std::string explain(const std::string& last_pass) const override {
    return plan_.explain(
        outputs_, segment_.explain() + "  of a file, decode only what the ops keep\n", last_pass);
  }

 private:
  SoundType input_type() const {
    const Shape& shape = field_.shape;
    const std::int64_t channels = shape.size() == 2 ? shape[0] : 1;
    SoundType type;
    if (channels != kVarying && !sets_channels(stage_.audio_ops)) type.channels = channels;
    if (shape.back() != kVarying) type.length = shape.back();
    return type;
  }

  const SoundType type_;
  const SoundPlan plan_;
};

std::unique_ptr<FieldProcessor> make_audio_processor(StageSpec& stage, std::size_t position) {
  if (stage.inspects) return std::make_unique<AudioInspector>(stage, position);
  return std::make_unique<AudioProcessor>(stage, position);
}

void survey_sound(StageSpec& stage, std::size_t position, bool feeds_sample_op,
                  const ExampleVisitor& for_each_example) {
  const AudioInspector reader(stage, position);
  const SoundOps ops(stage.audio_ops, {}, reader.may_be_features());
  std::set<int> rates;
  std::set<int> channels;
  LazySound sound;
  for_each_example([&](Sample& sample) {
    reader.open(sample, sound);
    if (sound.stated_rate() > 0) rates.insert(sound.stated_rate());
    channels.insert(sound.channels());
  });

  Field& field = stage.schema[position];
  const std::string sounds = concat("the sounds in ", stage.owner, " field \"", field.name, "\"");
  if (!ops.output().rate && rates.size() > 1 &&
      (!feeds_sample_op || ops.spectrogram() != nullptr)) {
    throw ConfigError(
        concat(sounds, " differ in their rates (", join(rates),
               " Hz). Begin the ops with one rate for all, as with Resample(16000)."));
  }
  // This refuses a rate that does not suit the spectrogram.
  if (rates.size() == 1) SoundOps(stage.audio_ops, {*rates.begin()}, reader.may_be_features());
  if (sets_channels(stage.audio_ops) || channels.empty()) return;
  if (channels.size() > 1 && !feeds_sample_op) {
    throw ConfigError(concat(sounds, " differ in their numbers of channels (", join(channels),
                             "). Add Mono() or Stereo() to the ops."));
  }
  if (field.shape.size() == 1 && *channels.rbegin() == 1) return;
  field.shape = {channels.size() == 1 ? *channels.begin() : kVarying, field.shape.back()};
}

}  // namespace

std::unique_ptr<FieldProcessor> make_sound_detail(const StageSpec& stage, std::size_t position) {
  const std::string& name = stage.schema[position].name;
  const bool is_detail = std::ranges::any_of(stage.schema, [&](const Field& field) {
    return field.kind == Kind::kAudio &&
           (name == field.name + "_rate" || name == field.name + "_count");
  });
  return is_detail && !stage.inspects ? std::make_unique<SoundDetail>(stage, position) : nullptr;
}

void survey_sounds(StageSpec& stage, bool feeds_sample_op, const ExampleVisitor& for_each_example) {
  for (std::size_t position = 0; position < stage.schema.size() && !stage.inspects; ++position) {
    if (stage.schema[position].kind != Kind::kAudio) continue;
    survey_sound(stage, position, feeds_sample_op, for_each_example);
  }
}

extern const FieldKind kAudioKind = {.name = "audio",
                                     .phrase = "a sound",
                                     .role = FieldRole::kRunsOwnOps,
                                     .make_processor = make_audio_processor};

}  // namespace feedline
