// What a stage and a pipeline must know of audio fields, beyond their processor.
#pragma once

#include <functional>
#include <memory>

#include "fields/processor.h"

namespace feedline {

/// For the `<name>_rate` or `<name>_count` of a sound, which that sound's processor writes anew:
/// a processor that only checks it. Null for any other field.
std::unique_ptr<FieldProcessor> make_sound_detail(const StageSpec& stage, std::size_t position);

/// Calls its argument with each of the survey's samples.
using ExampleVisitor = std::function<void(const std::function<void(Sample&)>&)>;

/// Gives the source's audio fields the channels that their examples have. Throws ConfigError if
/// those differ in a way that no op mends. A SampleOp may mend anything.
void survey_sounds(StageSpec& stage, bool feeds_sample_op, const ExampleVisitor& for_each_example);

}  // namespace feedline
