#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>

#include "feedline/choice.h"
#include "feedline/op.h"

namespace feedline {

/// Where a clip starts: a frame's number, or one of these.
///
///   "random"     any frame that leaves room for the clip
///   "center"     the middle one of those
///   "key_frame"  a random key frame among those, which spares decoding the frames before the clip
class ClipStart {
 public:
  enum class Rule : std::uint8_t { kRandom, kCenter, kKeyFrame };

  ClipStart(std::integral auto frame) : frame_(frame) {}
  ClipStart(const char* name) : rule_(name) {}
  ClipStart(const std::string& name) : rule_(name) {}

  /// If this is set, rule() means nothing.
  std::optional<std::int64_t> frame() const { return frame_; }
  Choice<Rule> rule() const { return rule_; }

 private:
  std::optional<std::int64_t> frame_;
  Choice<Rule> rule_ = Rule::kRandom;
};
Spelling spelling(ClipStart::Rule);

/// At most one of `step`, `fps`, `spread` and `times` says how the frames are spaced.
struct ClipOptions {
  std::optional<int> step = {};    ///< From each frame to the next; 1 by default.
  std::optional<double> fps = {};  ///< Take the frames that are on show at this rate.
  /// Cut the video into as many equal parts as there are frames, and take one from each: a random
  /// one, or with start="center" the middle one.
  bool spread = false;
  /// The field that has each frame's time, in seconds. The nearest frames are taken.
  std::string times = {};
  std::optional<ClipStart> start = {};  ///< "random" by default.
  /// That many clips, evenly spaced from the start to the end, on an axis of their own.
  std::optional<int> clips = {};
  /// Gives (channels, frames, height, width), as a view of the same memory.
  bool channels_first = false;
  /// Also gives the field `audio`: the sound from the first frame on, for as long as the clip
  /// lasts. It has one channel, unless an op says otherwise. A video without sound gives padding.
  bool audio = false;
};

/// Chooses a video's frames, which the image ops then change with one draw for them all. The batch
/// also has `<name>_time`, each frame's time in seconds, and `<name>_valid`. That is false where
/// the video was too short, and its last frame is repeated.
class Clip final : public Op {
 public:
  explicit Clip(int frames, ClipOptions options = {});

  int frames() const { return frames_; }
  const ClipOptions& options() const { return options_; }
  std::string describe() const override;

 private:
  int frames_;
  ClipOptions options_;
};

}  // namespace feedline
