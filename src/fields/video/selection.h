// Which frames a Clip takes. The order of its random draws may never change.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "feedline/ops/clip.h"
#include "fields/segment.h"

namespace feedline {

/// What a Clip knows of a video.
struct FrameTimes {
  std::span<const double> times;  ///< In order. There is at least one.
  std::span<const std::int32_t> key_frames;
};

/// Seconds from the first frame until the last has been shown for as long as the one before it.
double duration_of(std::span<const double> times);

/// The first frame of a segment, and the one after its last. Throws DataError if it has none.
std::pair<std::int32_t, std::int32_t> frames_within(std::span<const double> times,
                                                    TimeSpan segment);

struct ChosenFrame {
  std::int32_t number;
  bool is_valid;  ///< False if it stands in for a frame beyond the video, or beyond its `segment`.
};

/// Returns the frames of each clip in turn. `wanted_times` are those of ClipOptions::times. Throws
/// DataError if the segment has no frames.
std::vector<ChosenFrame> choose_frames(const Clip& clip, FrameTimes video, TimeSpan segment,
                                       std::span<const double> wanted_times, Rng& rng);

}  // namespace feedline
