// The ops that make and change spectrograms.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <string_view>

#include "core/text.h"
#include "feedline/error.h"
#include "feedline/ops/audio.h"
#include "kernels/spectrogram.h"
#include "ops/arguments.h"

namespace feedline {
namespace {

// Slaney's scale is linear up to 1,000 Hz, which is 15 mels.
double to_mels(double hertz, MelScale scale) {
  if (scale == MelScale::kHtk) return 2595 * std::log10(1 + hertz / 700);
  return hertz < 1000 ? hertz * 15 / 1000 : 15 + 27 * std::log(hertz / 1000) / std::log(6.4);
}

double to_hertz(double mels, MelScale scale) {
  if (scale == MelScale::kHtk) return 700 * (std::pow(10.0, mels / 2595) - 1);
  return mels < 15 ? mels * 1000 / 15 : 1000 * std::pow(6.4, (mels - 15) / 27);
}

/// Triangles, each of which reaches to its neighbours' peaks.
std::vector<SpectrogramPlan::Band> mel_bands(const LogMelOptions& options) {
  const double least = to_mels(options.f_min, options.mel_scale);
  const double most = to_mels(*options.f_max, options.mel_scale);
  const auto corner = [&](int number) {
    return to_hertz(least + (most - least) * number / (options.n_mels + 1), options.mel_scale);
  };
  const double spacing = 1.0 * options.sample_rate / options.n_fft;
  std::vector<SpectrogramPlan::Band> bands;
  for (int number = 0; number < options.n_mels; ++number) {
    const double low = corner(number), peak = corner(number + 1), high = corner(number + 2);
    const double height = options.slaney_norm ? 2 / (high - low) : 1;
    SpectrogramPlan::Band band = {static_cast<int>(low / spacing) + 1, {}};
    for (int k = band.first; k <= options.n_fft / 2 && k * spacing < high; ++k) {
      const double rise = (k * spacing - low) / (peak - low);
      const double fall = (high - k * spacing) / (high - peak);
      band.weights.push_back(static_cast<float>(height * std::min(rise, fall)));
    }
    bands.push_back(std::move(band));
  }
  return bands;
}

std::vector<float> hann_window(int size, int width) {
  std::vector<float> window(size);
  for (int n = 0; n < width; ++n) {
    window[(size - width) / 2 + n] =
        static_cast<float>(0.5 - 0.5 * std::cos(2 * std::numbers::pi * n / width));
  }
  return window;
}

double log_scale(const LogMelOptions& options) {
  if (options.log == MelLog::kLn) return 1;
  return (options.log == MelLog::kLog10 ? 1.0 : 20.0 / options.power) / std::numbers::ln10;
}

LogMelOptions whisper_options(int n_mels) {
  return {.hop_length = 160,
          .n_mels = n_mels,
          .slaney_norm = true,
          .mel_scale = MelScale::kSlaney,
          .log = MelLog::kLog10,
          .dynamic_range = 8,
          .offset = 4,
          .scale = 0.25,
          .drop_last_frame = true};
}

/// Those that differ from the defaults, as Python takes them.
std::string mel_arguments(const LogMelOptions& o) {
  const LogMelOptions usual;
  std::string text = concat("sample_rate=", o.sample_rate, ", n_fft=", o.n_fft);
  if (o.win_length.value_or(o.n_fft) != o.n_fft) text += concat(", win_length=", *o.win_length);
  text += concat(", hop_length=", *o.hop_length);
  if (o.f_min != 0) text += concat(", f_min=", o.f_min);
  if (o.f_max && 2 * *o.f_max != o.sample_rate) text += concat(", f_max=", *o.f_max);
  text += concat(", n_mels=", o.n_mels, o.power == 1 ? ", power=1" : "",
                 o.center ? "" : ", center=False",
                 o.pad_mode == MelPadding::kReflect ? "" : R"(, pad_mode="constant")",
                 o.slaney_norm ? R"(, norm="slaney")" : "",
                 o.mel_scale == MelScale::kHtk ? "" : R"(, mel_scale="slaney")");
  if (o.log != MelLog::kLn) text += concat(", log=\"", o.log.name(), '"');
  if (o.floor != usual.floor) text += concat(", floor=", o.floor);
  if (o.dynamic_range) text += concat(", dynamic_range=", *o.dynamic_range);
  if (o.offset != 0) text += concat(", offset=", o.offset);
  if (o.scale != 1) text += concat(", scale=", o.scale);
  return text + (o.drop_last_frame ? ", drop_last_frame=True" : "");
}

}  // namespace

Spelling spelling(MelScale /*tag*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"htk", "slaney"});
  return {"LogMel: mel_scale", kNames};
}

Spelling spelling(MelLog /*tag*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"ln", "log10", "db"});
  return {"LogMel: log", kNames};
}

Spelling spelling(MelPadding /*tag*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"reflect", "constant"});
  return {"LogMel: pad_mode", kNames};
}

LogMel::LogMel(const LogMelOptions& options) : options_(options) {
  constexpr double kLargestTransform = 1 << 15;
  LogMelOptions& o = options_;
  check_within("LogMel", "sample_rate", o.sample_rate, {1, kLargestScale});
  check_within("LogMel", "n_fft", o.n_fft, {2, kLargestTransform});
  o.win_length = o.win_length.value_or(o.n_fft);
  check_within("LogMel", "win_length", *o.win_length, {2, 1.0 * o.n_fft});
  o.hop_length = o.hop_length.value_or(*o.win_length / 2);
  check_within("LogMel", "hop_length", *o.hop_length, {1, kLargestScale});
  o.f_max = o.f_max.value_or(o.sample_rate / 2.0);
  check_within("LogMel", "f_max", *o.f_max, {0.5, o.sample_rate / 2.0});
  check_within("LogMel", "f_min", o.f_min, {0, *o.f_max - 0.5});
  check_within("LogMel", "n_mels", o.n_mels, {1, 4096});
  check_within("LogMel", "power", o.power, {1, 2});
  check_within("LogMel", "floor", o.floor, {1e-37, kLargestScale});
  check_within("LogMel", "dynamic_range", o.dynamic_range.value_or(0), {0, kLargestScale});
  check_within("LogMel", "offset", o.offset, {-kLargestScale, kLargestScale});
  check_within("LogMel", "scale", o.scale, {-kLargestScale, kLargestScale});
  plan_ = std::make_shared<SpectrogramPlan>(
      SpectrogramPlan{.fft = FftPlan(o.n_fft),
                      .window = hann_window(o.n_fft, *o.win_length),
                      .bands = mel_bands(o),
                      .hop = *o.hop_length,
                      .margin = o.center ? o.n_fft / 2 : 0,
                      .reflects = o.center && o.pad_mode == MelPadding::kReflect,
                      .squares = o.power == 2,
                      .floor = static_cast<float>(o.floor),
                      .log_scale = static_cast<float>(log_scale(o)),
                      .range = static_cast<float>(o.dynamic_range.value_or(kUnbounded)),
                      .offset = static_cast<float>(o.offset),
                      .scale = static_cast<float>(o.scale)});
}

LogMel LogMel::whisper(int n_mels) {
  return LogMel(whisper_options(n_mels));
}

int LogMel::hop() const {
  return plan_->hop;
}

std::int64_t LogMel::frames(std::int64_t length) const {
  const std::int64_t later = (length + std::int64_t{2} * plan_->margin - options_.n_fft) / hop();
  return std::max<std::int64_t>(later + (options_.drop_last_frame ? 0 : 1), 1);
}

void LogMel::compute(std::span<const float> samples, std::int64_t length,
                     Spectrogram result) const {
  write_spectrogram(*plan_, samples, length, result.data, result.frames);
}

std::string LogMel::describe() const {
  const std::string arguments = mel_arguments(options_);
  if (arguments != mel_arguments(whisper_options(bands())))
    return concat("LogMel(", arguments, ")");
  return concat("LogMel.whisper(n_mels=", bands(), ")");
}

SpecAugment::SpecAugment(const SpecAugmentOptions& options) : options_(options) {
  check_within("SpecAugment", "n_time_masks", options.n_time_masks, {0, 1000});
  check_within("SpecAugment", "time_mask_param", options.time_mask_param, {0, kUnbounded});
  check_within("SpecAugment", "n_freq_masks", options.n_freq_masks, {0, 1000});
  check_within("SpecAugment", "freq_mask_param", options.freq_mask_param, {0, kUnbounded});
  check_probability("SpecAugment", options.p);
}

void SpecAugment::apply(Spectrogram features, Rng& rng) const {
  if (features.count == 0) return;
  const auto heard = [&](std::int64_t band) {
    return features.band(static_cast<int>(band)).first(features.count);
  };
  double sum = 0;
  for (int band = 0; !options_.zero_masking && band < features.bands; ++band) {
    sum += std::accumulate(heard(band).begin(), heard(band).end(), 0.0);
  }
  const auto fill = static_cast<float>(sum / static_cast<double>(features.bands * features.count));

  const auto share = static_cast<std::int64_t>(options_.p * static_cast<double>(features.count));
  for (int mask = 0; mask < options_.n_time_masks; ++mask) {
    const auto width = rng.integer(0, std::min<std::int64_t>(options_.time_mask_param, share));
    const auto start = rng.integer(0, features.count - width);
    for (int band = 0; band < features.bands; ++band) {
      std::ranges::fill(heard(band).subspan(start, width), fill);
    }
  }
  for (int mask = 0; mask < options_.n_freq_masks; ++mask) {
    const auto width = rng.integer(0, std::min(options_.freq_mask_param, features.bands));
    const auto start = rng.integer(0, features.bands - width);
    for (auto band = start; band < start + width; ++band) std::ranges::fill(heard(band), fill);
  }
}

std::string SpecAugment::describe() const {
  return concat("SpecAugment(n_time_masks=", options_.n_time_masks,
                ", time_mask_param=", options_.time_mask_param,
                ", n_freq_masks=", options_.n_freq_masks,
                ", freq_mask_param=", options_.freq_mask_param, ", p=", options_.p,
                options_.zero_masking ? ", zero_masking=True)" : ")");
}

}  // namespace feedline
