// Each lane of a vector works on one frame. So that a vector can load the same place of
// neighbouring frames, a tile of the sound is first transposed into rows that hold samples one hop
// apart.
#include "kernels/spectrogram.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numbers>

#include "core/arithmetic.h"
#include "core/scratch.h"
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/spectrogram.cpp"
#include <hwy/foreach_target.h>

#include "kernels/fft-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace fft {

/// Of a positive, normal number, to within 2e-7 of it. Highway's own has fused multiply-adds.
HWY_INLINE Vector natural_log(Vector x) {
  const Floats d;
  const hn::RebindToSigned<Floats> integers;
  constexpr int kRootOfHalf = 0x3f3504f3;
  const auto bits = hn::BitCast(integers, x);
  const auto exponent = hn::ShiftRight<23>(hn::Sub(bits, hn::Set(integers, kRootOfHalf)));
  const Vector near_one = hn::BitCast(d, hn::Sub(bits, hn::ShiftLeft<23>(exponent)));
  const Vector s = hn::Div(hn::Sub(near_one, hn::Set(d, 1)), hn::Add(near_one, hn::Set(d, 1)));
  const Vector square = hn::Mul(s, s);
  Vector series = hn::Set(d, 2.0F / 7);
  for (const float term : {2.0F / 5, 2.0F / 3, 2.0F}) {
    series = hn::Add(hn::Mul(series, square), hn::Set(d, term));
  }
  return hn::Add(hn::Mul(series, s),
                 hn::Mul(hn::ConvertTo(d, exponent), hn::Set(d, std::numbers::ln2_v<float>)));
}

class SpectrogramWriter {
 public:
  SpectrogramWriter(const SpectrogramPlan& plan, std::span<const float> samples,
                    std::int64_t length)
      : plan_(plan),
        samples_(samples),
        length_(length),
        rows_(std::min(plan.hop, plan.fft.size)),
        columns_(round_up(kTileFrames + (plan.fft.size - 1) / plan.hop, kSignals)) {
    const std::ptrdiff_t numbers = 2 * kSignals * plan.fft.complex_size();
    numbers_ = memory_.take(2 * numbers + rows_ * columns_);
    spare_ = numbers_ + numbers;
    tile_ = spare_ + numbers;
  }

  void write(float* results, std::int64_t frames) {
    const bool reflects_sound =
        plan_.reflects && std::ssize(samples_) >= length_ - plan_.margin - 1;
    const std::int64_t heard =
        divide_up<std::int64_t>(std::ssize(samples_) + plan_.margin, plan_.hop);
    const std::int64_t sounding = reflects_sound ? frames : std::min(frames, heard);
    const float silence = hn::GetLane(logarithm(hn::Zero(d_)));
    Vector top = hn::Set(d_, silence);
    for (std::int64_t first = 0; first < sounding; first += kSignals) {
      if (first % kTileFrames == 0) fill_tile(first * plan_.hop - plan_.margin);
      const float* spectrum = transform(tile_ + first % kTileFrames);
      top = hn::Max(top, weigh(spectrum, results + first, frames, sounding - first));
    }

    const float least = hn::GetLane(hn::MaxOfLanes(d_, top)) - plan_.range;
    const float offset = plan_.offset;
    const float scale = plan_.scale;
    for (std::size_t band = 0; band < plan_.bands.size(); ++band) {
      float* row = results + band * frames;
      for (std::int64_t at = 0; at < sounding; ++at) {
        row[at] = ((row[at] < least ? least : row[at]) + offset) * scale;
      }
      std::fill(row + sounding, row + frames, (std::max(silence, least) + offset) * scale);
    }
  }

 private:
  static constexpr std::ptrdiff_t kTileFrames = 32;

  float padded_sample(std::int64_t at) const {
    if (plan_.reflects && (at < 0 || at >= length_)) {
      const std::int64_t period = std::max<std::int64_t>(2 * (length_ - 1), 1);
      at = std::abs(at) % period;
      if (at >= length_) at = period - at;
    }
    return at >= 0 && at < std::ssize(samples_) ? samples_[at] : 0;
  }

  void fill_tile(std::int64_t start) {
    const std::ptrdiff_t used = kTileFrames + (plan_.fft.size - 1) / plan_.hop;
    for (std::ptrdiff_t column = 0; column < used; ++column, start += plan_.hop) {
      float* to = tile_ + column;
      if (start >= 0 && start + rows_ <= std::ssize(samples_)) {
        const float* from = &samples_[start];
#pragma GCC unroll 8
        for (std::ptrdiff_t row = 0; row < rows_; ++row) to[row * columns_] = from[row];
      } else {
        for (std::ptrdiff_t row = 0; row < rows_; ++row) {
          to[row * columns_] = padded_sample(start + row);
        }
      }
    }
  }

  const float* transform(const float* frames) {
    const bool is_packed = plan_.fft.is_packed();
    const Vector gain = hn::Set(d_, is_packed ? 0.5F : 1.0F);
    const std::ptrdiff_t size = plan_.fft.size, rows = rows_, columns = columns_;
    const float* window = plan_.window.data();
    float* to = numbers_;
    for (std::ptrdiff_t start = 0; start < size; start += rows, ++frames) {
      for (std::ptrdiff_t row = 0; row < std::min(rows, size - start); ++row, to += kSignals) {
        const Vector weight = hn::Mul(hn::Set(d_, window[start + row]), gain);
        hn::Store(hn::Mul(hn::LoadU(d_, frames + row * columns), weight), d_, to);
        if (!is_packed) hn::Store(hn::Zero(d_), d_, to += kSignals);
      }
    }
    float* spectrum = power_spectrum(plan_.fft, numbers_, spare_);
    for (std::ptrdiff_t k = 0; !plan_.squares && k <= size / 2; ++k) {
      hn::Store(hn::Sqrt(hn::Load(d_, spectrum + k * kSignals)), d_, spectrum + k * kSignals);
    }
    return spectrum;
  }

  HWY_INLINE Vector logarithm(Vector sum) const {
    return hn::Mul(natural_log(hn::Max(sum, hn::Set(d_, plan_.floor))),
                   hn::Set(d_, plan_.log_scale));
  }

  /// Writes up to `count` frames of each band, and returns the greatest result of each.
  Vector weigh(const float* spectrum, float* results, std::int64_t stride, std::int64_t count) {
    const Vector silence = logarithm(hn::Zero(d_));
    Vector top = silence;
    for (const SpectrogramPlan::Band& band : plan_.bands) {
      Vector sum = hn::Zero(d_);
      const float* at = spectrum + band.first * kSignals;
      for (const float weight : band.weights) {
        sum = hn::Add(sum, hn::Mul(hn::Load(d_, at), hn::Set(d_, weight)));
        at += kSignals;
      }
      const Vector result = logarithm(sum);
      top = hn::Max(top, result);
      if (count >= kSignals) {
        hn::StoreU(result, d_, results);
      } else {
        std::array<float, kSignals> lanes;
        hn::StoreU(result, d_, lanes.data());
        std::copy_n(lanes.begin(), count, results);
      }
      results += stride;
    }
    return hn::IfThenElse(hn::FirstN(d_, std::min<std::int64_t>(count, kSignals)), top, silence);
  }

  static constexpr Floats d_ = {};
  const SpectrogramPlan& plan_;
  const std::span<const float> samples_;
  const std::int64_t length_;
  const std::ptrdiff_t rows_;  // Of the tile.
  const std::ptrdiff_t columns_;
  Scratch<float> memory_;
  float* numbers_;
  float* spare_;
  float* tile_;
};

}  // namespace fft

void write_bands(const SpectrogramPlan& plan, std::span<const float> samples, std::int64_t length,
                 float* results, std::int64_t frames) {
  fft::SpectrogramWriter(plan, samples, length).write(results, frames);
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(write_bands);

void write_spectrogram(const SpectrogramPlan& plan, std::span<const float> samples,
                       std::int64_t length, float* results, std::int64_t frames) {
  HWY_DYNAMIC_DISPATCH(write_bands)(plan, samples, length, results, frames);
}

}  // namespace feedline
#endif
