#include "fields/processor.h"

namespace feedline {
namespace {

std::unique_ptr<FieldProcessor> refuse_audio(StageSpec& stage, std::size_t position) {
  throw ConfigError(concat(stage.owner, " field \"", stage.schema[position].name,
                           "\" is a sound, which this build does not decode"));
}

}  // namespace

extern const FieldKind kAudioKind = {"audio", "a sound", FieldRole::kRunsOwnOps, refuse_audio};

}  // namespace feedline
