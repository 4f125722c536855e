#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/media_file.h"
#include "feedline/ops/clip.h"
#include "fields/audio/plan.h"
#include "fields/segment.h"

namespace feedline {

/// The sound that goes with each of a video's clips. Immutable.
class SoundTrack {
 public:
  /// The first video's is called "audio", and any other's `<video>_audio`. Throws ConfigError.
  SoundTrack(const StageSpec& stage, const std::string& video, bool is_first);

  const std::vector<Output>& outputs() const { return outputs_; }

  struct ChosenClip {
    std::uint64_t key;               ///< Of its draws.
    std::vector<double> times = {};  ///< Of its valid frames.
  };

  /// `video` has the times of all frames. Nothing is heard after the end of `part`.
  void write(const MediaFile& file, std::span<const ChosenClip> clips,
             std::span<const double> video, const TimeSpan& part, RowContext& row,
             std::size_t first_output) const;
  std::string explain(const std::string& last_pass) const;

 private:
  void write_clip(const MediaFile& file, std::span<const double> frames,
                  std::span<const double> video, const TimeSpan& part, RowContext& row,
                  std::size_t first_output) const;

  const Clip& clip_;
  const bool mixes_down_;
  const SoundPlan plan_;
  std::vector<Output> outputs_;  // The plan's, with any axis of clips.
};

}  // namespace feedline
