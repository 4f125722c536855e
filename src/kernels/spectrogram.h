#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/fft.h"

namespace feedline {

/// Turns frames of a sound into the logarithms of weighted sums of their spectra.
struct SpectrogramPlan {
  struct Band {
    int first = 0;  ///< The frequency of the first weight.
    std::vector<float> weights;
  };

  FftPlan fft;
  std::vector<float> window;  ///< Of the transform's size.
  std::vector<Band> bands;
  int hop;
  int margin;       ///< How far the first frame starts before the sound.
  bool reflects;    ///< Otherwise there are zeros beyond the sound.
  bool squares;     ///< Whether the bands weigh powers, and not magnitudes.
  float floor;      ///< The least sum. It is a normal number.
  float log_scale;  ///< Multiplies the natural logarithm.
  /// Each result is then raised to the greatest less `range`, and becomes (x + offset) * scale.
  float range;
  float offset;
  float scale;
};

/// The sound has `length` samples, of which those after `samples` are zeros. Frames of these alone
/// need no transform. `results` takes a row of `frames` for each band.
void write_spectrogram(const SpectrogramPlan& plan, std::span<const float> samples,
                       std::int64_t length, float* results, std::int64_t frames);

}  // namespace feedline
