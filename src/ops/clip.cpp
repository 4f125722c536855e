#include "feedline/ops/clip.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "ops/arguments.h"

namespace feedline {
namespace {

constexpr double kMostFrames = 1 << 16;

}  // namespace

Spelling spelling(ClipStart::Rule /*tag*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"random", "center", "key_frame"});
  return {"Clip: start, if not a frame's number,", kNames};
}

Clip::Clip(int frames, ClipOptions options) : frames_(frames), options_(std::move(options)) {
  const auto& [step, fps, spread, times, start, clips, channels_first, audio] = options_;
  check_within("Clip", "frames", frames, {1, kMostFrames});
  if (step) check_within("Clip", "step", *step, {1, kLargestScale});
  if (fps) check_within("Clip", "fps", *fps, {1 / kLargestScale, kLargestScale});
  if (clips) check_within("Clip", "clips", *clips, {1, kMostFrames / frames});
  if (start && start->frame()) {
    check_within("Clip", "start", static_cast<double>(*start->frame()), {0, INT32_MAX});
  }
  if (std::ranges::count(std::array{step.has_value(), fps.has_value(), spread, !times.empty()},
                         true) > 1) {
    throw ConfigError("Clip: give only one of step, fps, spread and times, which space the frames");
  }
  if (!times.empty() && (start || clips)) {
    throw ConfigError("Clip: times chooses every frame, so leave start and clips out");
  }
  if (start && clips) {
    throw ConfigError("Clip: clips are evenly spaced over the video, so leave start out");
  }
  if (spread && start && (start->frame() || start->rule() == ClipStart::Rule::kKeyFrame)) {
    throw ConfigError(R"(Clip: with spread, start must be "random" or "center")");
  }
}

std::string Clip::describe() const {
  const auto& [step, fps, spread, times, start, clips, channels_first, audio] = options_;
  std::string text = concat("Clip(frames=", frames_);
  if (step) text += concat(", step=", *step);
  if (fps) text += concat(", fps=", *fps);
  if (spread) text += ", spread=True";
  if (!times.empty()) text += concat(", times=\"", times, '"');
  if (start) {
    text += start->frame() ? concat(", start=", *start->frame())
                           : concat(", start=\"", start->rule().name(), '"');
  }
  if (clips) text += concat(", clips=", *clips);
  if (channels_first) text += ", channels_first=True";
  return text + (audio ? ", audio=True)" : ")");
}

}  // namespace feedline
