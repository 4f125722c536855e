#pragma once

#include <span>
#include <string>
#include <vector>

#include "fields/audio/lazy_sound.h"
#include "fields/audio/ops.h"
#include "fields/processor.h"

namespace feedline {

/// This thread's sound.
LazySound& sound_in(Workspace& workspace);

/// What is known of a sound before any op.
struct SoundInput {
  std::string name;
  SoundType type = {};
  bool has_channel_axis = false;
  /// Whether it has two axes and no field for its rate, as a spectrogram that a Map returns.
  bool may_be_features = false;
};

/// Runs a stage's audio ops on one sound, and writes it, then `<name>_count`, and for a waveform
/// `<name>_rate`. Immutable.
class SoundPlan {
 public:
  /// `stage` must outlive it. Throws ConfigError.
  SoundPlan(const StageSpec& stage, const SoundInput& input);

  const std::vector<Output>& outputs() const { return outputs_; }
  /// The rate that the ops give or take, if there is one.
  std::optional<int> rate() const;

  /// Without `has_rate`, the sound is silence that suits a batch of any rate.
  void write(LazySound& sound, RowContext& row, std::size_t first_output,
             bool has_rate = true) const;
  /// `outputs` are its own, as they are delivered. `decoding` are the first lines.
  std::string explain(std::span<const Output> outputs, const std::string& decoding,
                      const std::string& last_pass) const;

 private:
  Spectrogram write_samples(LazySound& sound, RowContext& row, std::size_t output) const;

  SoundOps ops_;
  std::vector<Output> outputs_;
};

}  // namespace feedline
