#pragma once

#include <span>
#include <string>
#include <vector>

#include "feedline/audio_op.h"
#include "scene/op_node.h"

namespace feedline {

/// Takes the ops on sounds out of `nodes`. A choice among ops of both sorts is left in both lists,
/// each with its own parts, and draws alike in both since it keeps its place.
std::vector<OpNode> take_audio_ops(std::vector<OpNode>& nodes);

/// The ops for one sound, checked and sorted into those before the spectrogram and those after it.
class SoundOps {
 public:
  /// `nodes` must outlive it. If the input `may_be_features`, as a Map may give, feature ops need
  /// no SpectrogramOp before them. Throws ConfigError if the ops cannot run in this order.
  SoundOps(std::span<const OpNode> nodes, const SoundType& input, bool may_be_features);

  std::span<const OpNode> sound_ops() const { return sound_ops_; }
  /// What those give.
  const SoundType& output() const { return output_; }
  /// Null if there is none.
  const SpectrogramOp* spectrogram() const { return spectrogram_; }
  std::span<const OpNode> feature_ops() const { return feature_ops_; }

 private:
  std::span<const OpNode> sound_ops_;
  SoundType output_;
  const SpectrogramOp* spectrogram_ = nullptr;
  std::span<const OpNode> feature_ops_;
};

/// Whether the ops give every sound the same channels, whatever it had.
bool sets_channels(std::span<const OpNode> nodes);

/// Says how to mend a sound whose rate is not that of `op`.
std::string describe_wrong_rate(const SpectrogramOp& op, int rate);

}  // namespace feedline
