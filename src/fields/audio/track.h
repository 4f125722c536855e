#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/media_file.h"
#include "feedline/ops/clip.h"
#include "fields/audio/plan.h"
#include "fields/segment.h"

namespace feedline {

/// The sound that goes with a video's clip. Immutable.
class SoundTrack {
 public:
  /// The first video's is called "audio", and any other's `<video>_audio`. Throws ConfigError.
  SoundTrack(const StageSpec& stage, const std::string& video, bool is_first);

  const std::vector<Output>& outputs() const { return plan_.outputs(); }

  /// `frames` has the times of the clip's valid frames, and `video` those of all. Nothing is heard
  /// after the end of `part`.
  void write(const MediaFile& file, std::span<const double> frames, std::span<const double> video,
             const TimeSpan& part, RowContext& row, std::size_t first_output) const;
  std::string explain(const std::string& last_pass) const;

 private:
  const Clip& clip_;
  const bool mixes_down_;
  const SoundPlan plan_;
};

}  // namespace feedline
