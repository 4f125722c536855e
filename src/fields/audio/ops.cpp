#include "fields/audio/ops.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

template <typename OpKind>
bool has_part(const OpNode& node) {
  return any_part(node, [](const OpNode& part) { return as<OpKind>(part.op) != nullptr; });
}

bool has_audio_part(const OpNode& node) {
  return has_part<SoundOp>(node) || has_part<SpectrogramOp>(node) || has_part<FeatureOp>(node);
}

// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than the ops are nested.
SoundType type_after(std::span<const OpNode> nodes, SoundType type) {
  for (const OpNode& node : nodes) {
    if (const auto* op = as<SoundOp>(node.op)) type = op->output_type(type);
    if (node.choice == nullptr) continue;
    const SoundType input = std::exchange(type, type_after(node.alternatives.front(), type));
    for (const std::vector<OpNode>& alternative : std::span(node.alternatives).subspan(1)) {
      const SoundType other = type_after(alternative, input);
      if (other.rate != type.rate) type.rate.reset();
      if (other.channels != type.channels) type.channels.reset();
      if (other.length != type.length) type.length.reset();
    }
  }
  return type;
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than the ops are nested.
std::vector<OpNode> take_audio_ops(std::vector<OpNode>& nodes) {
  std::vector<OpNode> taken;
  for (OpNode& node : std::exchange(nodes, {})) {
    if (!has_audio_part(node)) {
      nodes.push_back(std::move(node));
      continue;
    }
    OpNode& own = taken.emplace_back(node);
    bool has_others = false;
    for (std::size_t at = 0; at < node.alternatives.size(); ++at) {
      own.alternatives[at] = take_audio_ops(node.alternatives[at]);
      has_others = has_others || !node.alternatives[at].empty();
    }
    if (has_others) nodes.push_back(std::move(node));
  }
  return taken;
}

SoundOps::SoundOps(std::span<const OpNode> nodes, const SoundType& input, bool may_be_features) {
  const auto first_other = std::ranges::find_if(nodes, [](const OpNode& node) {
    return has_part<SpectrogramOp>(node) || has_part<FeatureOp>(node);
  });
  sound_ops_ = {nodes.begin(), first_other};
  output_ = type_after(sound_ops_, input);
  if (first_other == nodes.end()) return;
  spectrogram_ = as<SpectrogramOp>(first_other->op);
  feature_ops_ = {first_other + (spectrogram_ != nullptr ? 1 : 0), nodes.end()};
  for (const OpNode& node : feature_ops_) {
    const std::string name = node.op->describe();
    if (node.choice != nullptr && has_part<SpectrogramOp>(node)) {
      throw ConfigError(concat(name, " leaves the spectrogram to chance. Move that out of it."));
    }
    if (spectrogram_ == nullptr && (!may_be_features || !sound_ops_.empty())) {
      throw ConfigError(concat(name, " works on a spectrogram. Put LogMel before it."));
    }
    if (has_part<SoundOp>(node) || has_part<SpectrogramOp>(node)) {
      throw ConfigError(concat(name, " works on a waveform, and ", first_other->op->describe(),
                               " comes before it. Move it up, or leave one of them out."));
    }
  }
  if (spectrogram_ != nullptr && output_.rate && *output_.rate != spectrogram_->rate()) {
    throw ConfigError(describe_wrong_rate(*spectrogram_, *output_.rate));
  }
}

bool sets_channels(std::span<const OpNode> nodes) {
  return type_after(nodes, {}).channels || std::ranges::any_of(nodes, has_part<SpectrogramOp>);
}

std::string describe_wrong_rate(const SpectrogramOp& op, int rate) {
  return concat(op.describe(), " takes sound at ", op.rate(), " Hz, and this is at ", rate,
                " Hz. Put Resample(", op.rate(), ") before it");
}

}  // namespace feedline
