#include "fields/audio/lazy_sound.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "core/meter.h"
#include "core/tensors.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

/// It keeps a length times a rate within 64 bits.
constexpr std::int64_t kLongestResult = std::int64_t{1} << 40U;

float* take_floats(Scratch<float>& memory, std::int64_t planes, std::int64_t size) {
  check_byte_limit(bytes_of(DType::kFloat32, {planes, size}));
  return memory.take(planes * size);
}

/// Fills `to`, which starts at `begin`, from the samples that start at `from_begin`.
void copy_overlap(std::span<const float> from, std::int64_t from_begin, std::span<float> to,
                  std::int64_t begin) {
  const auto inside = [&](std::int64_t at) {
    return std::clamp<std::int64_t>(at, 0, std::ssize(to));
  };
  const std::int64_t first = inside(from_begin - begin);
  const std::int64_t last = inside(from_begin + std::ssize(from) - begin);
  std::fill(to.begin(), to.begin() + first, 0.0F);
  if (first < last) std::copy_n(&from[first + begin - from_begin], last - first, &to[first]);
  std::fill(to.begin() + last, to.end(), 0.0F);
}

}  // namespace

void LazySound::open(SoundDecoder& decoder) {
  const SoundInfo& info = decoder.info();
  open(nullptr, info.channels, info.length, info.rate, info.length);
  decoder_ = &decoder;
}

void LazySound::open(const float* planes, int channels, std::int64_t length, int rate,
                     std::int64_t count) {
  decoder_ = nullptr;
  origin_ = planes;
  origin_channels_ = channels_ = channels;
  mixes_down_ = false;
  rate_ = rate;
  count_ = count;
  steps_ = {{length, length}};
}

void LazySound::open_silence(int rate) {
  open(nullptr, 1, 0, rate, 0);
}

int LazySound::rate() const {
  if (rate_ > 0) return rate_;
  throw DataError(
      "its waveform has no rate, which the ops need. State it in a field of the sound's name and "
      R"("_rate", such as "audio_rate")");
}

void LazySound::crop(std::int64_t start, std::int64_t length) {
  if (length < 1 || length > kLongestResult || start < -kLongestResult || start > kLongestResult) {
    throw DataError(concat("an op asked for ", length, " samples from number ", start, " on"));
  }
  const auto moved = [&](std::int64_t end) {
    return end == 0 ? 0 : std::clamp<std::int64_t>(end - start, 0, length);
  };
  count_ = moved(count_);
  steps_.push_back({length, moved(steps_.back().sounding), start});
}

void LazySound::resample(int rate) {
  if (rate < 1 || rate > 1 << 22) throw DataError(concat("an op asked for the rate ", rate));
  change_rate(rate, this->rate());
  rate_ = rate;
}

void LazySound::change_speed(double factor) {
  if (!(factor >= 0.01 && factor <= 100))
    throw DataError(concat("an op asked for the speed ", factor));
  change_rate(1000, std::llround(1000 * factor));
}

void LazySound::change_rate(std::int64_t up, std::int64_t down) {
  constexpr std::size_t kFiltersKept = 32;
  constexpr std::int64_t kLargestRatio = 1 << 12;
  if (up == down) return;
  if (down > up * kLargestRatio || divide_up(length() * up, down) > kLongestResult) {
    throw DataError(concat("it cannot be resampled from ", down, " to ", up));
  }
  const std::int64_t common = std::gcd(up, down);
  const std::pair ratio(up / common, down / common);
  if (!filters_.contains(ratio)) {
    if (filters_.size() == kFiltersKept) filters_.clear();
    filters_.emplace(ratio, std::make_shared<PolyphaseFilter>(ratio.first, ratio.second));
  }
  const std::shared_ptr<const PolyphaseFilter>& filter = filters_.at(ratio);
  const auto scaled = [&](std::int64_t samples) { return divide_up(samples * up, down); };
  const Step& last = steps_.back();
  const std::int64_t ringing = last.sounding > 0 ? last.sounding + filter->taps() : 0;
  count_ = scaled(count_);
  steps_.push_back({.length = scaled(last.length),
                    .sounding = scaled(std::min(ringing, last.length)),
                    .filter = filter});
}

void LazySound::mix(int channels) {
  if (channels < 1 || (channels != 1 && channels_ != 1 && channels != channels_)) {
    throw DataError(concat("its ", channels_, " channels cannot be mixed to ", channels,
                           ". Mono() takes any number"));
  }
  mixes_down_ = mixes_down_ || channels == 1;
  channels_ = channels;
}

void LazySound::amplify(float factor) {
  steps_.push_back({.length = length(), .sounding = steps_.back().sounding, .gain = factor});
}

Waveform LazySound::waveform() {
  const bool is_lent = decoder_ == nullptr && origin_ != nullptr && origin_ == lent_.data();
  if (!is_lent || steps_.size() > 1 || channels_ != origin_channels_ ||
      plane_count() != channels_) {
    const Piece piece = compute();
    copy_padded(piece, take_floats(lent_, channels_, length()), length());
    open(lent_.data(), channels_, length(), rate_, count_);
  }
  return {lent_.data(), channels_, length()};
}

void LazySound::write(float* planes) {
  copy_padded(compute(), planes, length());
}

std::span<const float> LazySound::sounding_samples() {
  Piece piece = compute();
  if (piece.size() == 0) return {};
  if (piece.begin > 0) {
    float* whole = take_planes(1, piece.end);
    copy_padded(piece, whole, piece.end);
    piece.data = whole;
  }
  return {piece.data, piece.data + piece.end};
}

void LazySound::release_if_large() {
  for (Scratch<float>& memory : turns_) memory.release_if_large();
  padded_.release_if_large();
  lent_.release_if_large();
}

float* LazySound::take_planes(std::int64_t planes, std::int64_t size) {
  return take_floats(turns_[++turn_ % turns_.size()], planes, size);
}

LazySound::Piece LazySound::compute() {
  std::vector<Piece> pieces(steps_.size());
  Piece wanted = {0, length()};
  for (std::size_t at = steps_.size(); at-- > 0;) {
    const Step& step = steps_[at];
    const Piece own = {std::max<std::int64_t>(wanted.begin, 0),
                       std::min(wanted.end, step.sounding)};
    if (own.size() <= 0) return {};
    pieces[at] = own;
    wanted = step.filter ? Piece{step.filter->first_input(own.begin),
                                 step.filter->first_input(own.end - 1) + step.filter->taps()}
                         : Piece{own.begin + step.start, own.end + step.start};
  }

  Piece piece = pieces.front();
  read_origin(piece);
  for (std::size_t at = 1; at < steps_.size(); ++at) {
    const Step& step = steps_[at];
    if (step.filter) {
      filter(*step.filter, piece, pieces[at]);
      piece = pieces[at];
      continue;
    }
    piece = {piece.begin - step.start, piece.end - step.start, piece.data};
    const float gain = step.gain;
    if (gain == 1) continue;
    for (float& sample : std::span(piece.data, plane_count() * piece.size())) sample *= gain;
  }
  return piece;
}

void LazySound::read_origin(Piece& piece) {
  const std::int64_t size = piece.size();
  float* const planes = piece.data = take_planes(origin_channels_, size);
  if (decoder_ != nullptr) {
    const ScopedTimer timer(Activity::kDecode);
    decoder_->read(piece.begin, size, planes);
  }
  for (int channel = 0; decoder_ == nullptr && channel < origin_channels_; ++channel) {
    std::copy_n(origin_ + channel * steps_.front().length + piece.begin, size,
                planes + channel * size);
  }
  if (plane_count() == origin_channels_) return;
  for (int channel = 1; channel < origin_channels_; ++channel) {
    std::transform(planes, planes + size, planes + channel * size, planes, std::plus());
  }
  const auto terms = static_cast<float>(origin_channels_);
  for (float& sample : std::span(planes, size)) sample /= terms;
}

void LazySound::filter(const PolyphaseFilter& filter, const Piece& input, Piece& output) {
  const std::int64_t begin = filter.first_input(output.begin);
  const std::int64_t size = filter.first_input(output.end - 1) + filter.taps() - begin;
  const std::span<float> padded(take_floats(padded_, 1, size), size);
  output.data = take_planes(plane_count(), output.size());
  for (int plane = 0; plane < plane_count(); ++plane) {
    copy_overlap(std::span(input.data + plane * input.size(), input.size()), input.begin, padded,
                 begin);
    filter.run(padded.data(), output.begin,
               std::span(output.data + plane * output.size(), output.size()));
  }
}

void LazySound::copy_padded(const Piece& piece, float* planes, std::int64_t size) const {
  for (int channel = 0; channel < channels_; ++channel) {
    copy_overlap(std::span(piece.data + channel % plane_count() * piece.size(), piece.size()),
                 piece.begin, std::span(planes + channel * size, size), 0);
  }
}

}  // namespace feedline
