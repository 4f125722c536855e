// The ops that change a sound's samples.
#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "core/arithmetic.h"
#include "core/text.h"
#include "feedline/error.h"
#include "feedline/ops/audio.h"
#include "ops/arguments.h"

namespace feedline {

Resample::Resample(int rate) : rate_(rate) {
  check_within("Resample", "rate, in samples a second,", rate, {1000, kLargestScale});
}

SoundType Resample::output_type(SoundType input) const {
  SoundType output = {rate_, input.channels};
  if (input.rate && input.length) {
    output.length = divide_up<std::int64_t>(*input.length * rate_, *input.rate);
  }
  return output;
}

std::string Resample::describe() const {
  return concat("Resample(", rate_, ")");
}

Spelling spelling(AudioStart::Rule /*tag*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"random", "center"});
  return {"AudioCrop: start, if not a number of seconds,", kNames};
}

AudioCrop::AudioCrop(double seconds, const AudioCropOptions& options)
    : seconds_(seconds), options_(options) {
  check_within("AudioCrop", "seconds", seconds, {1e-4, kLargestScale});
  check_within("AudioCrop", "start", options.start.seconds().value_or(0), {0, kLargestScale});
}

std::int64_t AudioCrop::length_at(int rate) const {
  return std::max<std::int64_t>(std::llround(seconds_ * rate), 1);
}

void AudioCrop::run(Sound& sound, Rng& rng) const {
  const std::int64_t length = length_at(sound.rate());
  const std::int64_t spare = std::max<std::int64_t>(sound.length() - length, 0);
  std::int64_t start = spare / 2;
  if (const std::optional<double> seconds = options_.start.seconds()) {
    start = std::llround(*seconds * sound.rate());
  } else if (options_.start.rule() == AudioStart::Rule::kRandom) {
    start = rng.integer(0, spare);
  }
  if (!options_.pad && start >= sound.length()) {
    throw DataError(concat("it ends before the start of ", describe()));
  }
  sound.crop(start, options_.pad ? length : std::min(length, sound.length() - start));
}

SoundType AudioCrop::output_type(SoundType input) const {
  SoundType output = {input.rate, input.channels};
  if (input.rate && options_.pad) output.length = length_at(*input.rate);
  return output;
}

std::string AudioCrop::describe() const {
  const AudioStart& start = options_.start;
  return concat("AudioCrop(seconds=", seconds_, ", start=",
                start.seconds() ? concat(*start.seconds()) : concat('"', start.rule().name(), '"'),
                options_.pad ? ")" : ", pad=False)");
}

Gain::Gain(double least_db, double most_db) : db_{least_db, most_db} {
  check_bounds("Gain", "db", db_, {-200, 200});
}

void Gain::run(Sound& sound, Rng& rng) const {
  sound.amplify(static_cast<float>(std::pow(10.0, rng.uniform(db_[0], db_[1]) / 20)));
}

std::string Gain::describe() const {
  return db_[0] == db_[1] ? concat("Gain(", db_[0], ")") : concat("Gain((", join(db_), "))");
}

SpeedPerturb::SpeedPerturb(std::vector<double> factors) : factors_(std::move(factors)) {
  if (factors_.empty()) throw ConfigError("SpeedPerturb needs at least one factor");
  for (const double factor : factors_)
    check_within("SpeedPerturb", "each factor", factor, {0.1, 10});
}

void SpeedPerturb::run(Sound& sound, Rng& rng) const {
  sound.change_speed(factors_[rng.integer(0, std::ssize(factors_) - 1)]);
}

std::string SpeedPerturb::describe() const {
  return concat("SpeedPerturb([", join(factors_), "])");
}

}  // namespace feedline
