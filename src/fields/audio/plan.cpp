#include "fields/audio/plan.h"

#include <algorithm>
#include <cstring>

#include "core/tensors.h"

namespace feedline {

struct AudioMemory {
  LazySound sound;
};

namespace {

/// Waveforms or spectrograms, which are padded with zeros along their last axis.
class SoundColumn final : public Column {
 public:
  using Column::Column;

  std::optional<Misfit> find_misfit() const override {
    for (std::int64_t row = 1; row < std::ssize(staged_) && shape_of(0).size() > 1; ++row) {
      if (shape_of(row)[0] == shape_of(0)[0]) continue;
      return Misfit{row,
                    concat("its sound has ", shape_of(row)[0], " channels, and the batch's first ",
                           shape_of(0)[0], ". Add Mono() or Stereo() to the ops")};
    }
    return std::nullopt;
  }

 private:
  void gather(std::int64_t row) noexcept override {
    StagedRow& staged = staged_[row];
    const std::size_t own_line = staged.shape.back() * sizeof(float);
    const std::size_t line = row_shape_.back() * sizeof(float);
    const std::byte* from = staged.data.get();
    for (std::byte* to = address(row); to != address(row + 1); to += line, from += own_line) {
      std::memcpy(to, from, own_line);
      std::memset(to + own_line, 0, line - own_line);
    }
    staged.data.reset();
  }
};

/// The rates of a batch, which must agree. Zero agrees with any.
class RateColumn final : public Column {
 public:
  using Column::Column;

  std::optional<Misfit> find_misfit() const override {
    std::int64_t first = 0;
    for (std::int64_t row = 0; row < rows_; ++row) {
      std::int64_t rate = 0;
      std::memcpy(&rate, address(row), sizeof(rate));
      if (first == 0) first = rate;
      if (rate == first || rate == 0) continue;
      return Misfit{row, concat("its sound is at ", rate, " Hz, and the batch's first at ", first,
                                " Hz. Add Resample(", first, ") to the ops")};
    }
    return std::nullopt;
  }
};

void write_number(std::int64_t number, RowContext& row, std::size_t output) {
  std::memcpy(row.sink.reserve(output, {}), &number, sizeof(number));
}

}  // namespace

LazySound& sound_in(Workspace& workspace) {
  if (!workspace.audio) workspace.audio = std::make_shared<AudioMemory>();
  return workspace.audio->sound;
}

SoundPlan::SoundPlan(const StageSpec& stage, const SoundInput& input)
    : ops_(stage.audio_ops, input.type, input.may_be_features) {
  const SoundType& type = ops_.output();
  const SpectrogramOp* spectrogram = ops_.spectrogram();
  Shape shape = {type.channels.value_or(kVarying), type.length.value_or(kVarying)};
  if (spectrogram != nullptr) {
    shape = {spectrogram->bands(), type.length ? spectrogram->frames(*type.length) : kVarying};
  } else if (type.channels == 1 && (!input.has_channel_axis || sets_channels(stage.audio_ops))) {
    shape.erase(shape.begin());
  }
  outputs_ = {{.field = Field::audio(input.name, shape),
               .make_column = column_of<SoundColumn>(),
               .is_large = true},
              {Field::array(input.name + "_count", DType::kInt64, {}), column_of<Column>()}};
  if (outputs_.front().has_fixed_shape() && !within_byte_limit(bytes_of(DType::kFloat32, shape))) {
    throw ConfigError(concat("the ops give \"", input.name, "\" the shape ", to_text(shape),
                             ", and a sample may take ", byte_limit_text()));
  }
  const bool was_features =
      input.may_be_features && ops_.sound_ops().empty() &&
      (!ops_.feature_ops().empty() ||
       std::ranges::count(stage.schema, input.name + "_count", &Field::name) > 0);
  if (spectrogram != nullptr || was_features) return;
  outputs_.push_back(
      {Field::array(input.name + "_rate", DType::kInt64, {}), column_of<RateColumn>()});
}

std::optional<int> SoundPlan::rate() const {
  return ops_.spectrogram() != nullptr ? ops_.spectrogram()->rate() : ops_.output().rate;
}

void SoundPlan::write(LazySound& sound, RowContext& row, std::size_t first_output,
                      bool has_rate) const {
  for_each_drawn(ops_.sound_ops(), row.key,
                 [&](const OpNode& node, Rng& rng) { as<SoundOp>(node.op)->run(sound, rng); });
  const SoundType& type = ops_.output();
  if (type.rate.value_or(sound.stated_rate()) != sound.stated_rate() ||
      type.channels.value_or(sound.channels()) != sound.channels() ||
      type.length.value_or(sound.length()) != sound.length()) {
    throw DataError(concat("the ops gave ", sound.channels(), " channels of ", sound.length(),
                           " samples at ", sound.stated_rate(),
                           " Hz, which is not what their output_type() promised"));
  }
  const Spectrogram written = write_samples(sound, row, first_output);
  for_each_drawn(ops_.feature_ops(), row.key, [&](const OpNode& node, Rng& rng) {
    as<FeatureOp>(node.op)->apply(written, rng);
  });
  write_number(written.count, row, first_output + 1);
  if (outputs_.size() > 2) {
    write_number(has_rate || type.rate ? sound.stated_rate() : 0, row, first_output + 2);
  }
  sound.release_if_large();
}

Spectrogram SoundPlan::write_samples(LazySound& sound, RowContext& row, std::size_t output) const {
  const SpectrogramOp* op = ops_.spectrogram();
  Spectrogram result = {nullptr, sound.channels(), sound.length(), sound.count()};
  if (op != nullptr) {
    if (sound.rate() != op->rate()) throw DataError(describe_wrong_rate(*op, sound.rate()));
    result = {nullptr, op->bands(), op->frames(sound.length())};
    result.count = sound.count() == sound.length()
                       ? result.frames
                       : std::min(result.frames, divide_up<std::int64_t>(sound.count(), op->hop()));
  }
  Shape& shape = row.workspace.shape = {result.bands, result.frames};
  check_byte_limit(bytes_of(DType::kFloat32, shape));
  if (outputs_.front().field.shape.size() == 1) shape.erase(shape.begin());
  result.data = reinterpret_cast<float*>(row.sink.reserve(output, shape));
  if (op == nullptr) {
    sound.write(result.data);
    return result;
  }
  sound.mix(1);
  const std::span<const float> samples = sound.sounding_samples();
  const ScopedTimer timer(Activity::kOp, op);
  op->compute(samples, sound.length(), result);
  return result;
}

std::string SoundPlan::explain(std::span<const Output> outputs, const std::string& decoding,
                               const std::string& last_pass) const {
  const Output& sound = outputs.front();
  std::string text = concat(sound.field.name, ": float32 ", to_text(sound.field.shape),
                            sound.has_fixed_shape() ? "" : ", padded", ", with lengths in ",
                            outputs[1].field.name, "\n", decoding);
  for (const OpNode& node : ops_.sound_ops())
    text += concat("  on the waveform: ", node.op->describe(), "\n");
  if (ops_.spectrogram() != nullptr) {
    text += concat("  of the channels' mean, with no transforms for padding: ",
                   ops_.spectrogram()->describe(), "\n");
  }
  text += concat("  ", last_pass, "\n");
  for (const OpNode& node : ops_.feature_ops())
    text += concat("  in place: ", node.op->describe(), "\n");
  for (const Output& output : outputs.subspan(1))
    text += concat(output.field.name, ": int64 ", to_text(output.field.shape), "\n");
  return text;
}

}  // namespace feedline
