#include "fields/video/selection.h"

#include <algorithm>
#include <cmath>

namespace feedline {
namespace {

/// Matroska rounds times to a millisecond, and people round them too.
constexpr double kTimeSlack = 1e-3;

/// Half a frame at most, so that a high-speed camera's frames stay apart.
double slack_of(std::span<const double> times) {
  return std::min(kTimeSlack, duration_of(times) / static_cast<double>(times.size()) / 2);
}

/// The frames of a segment, which it numbers from zero.
class Chooser {
 public:
  Chooser(const Clip& clip, FrameTimes video, TimeSpan segment)
      : frames_(clip.frames()),
        options_(clip.options()),
        key_frames_(video.key_frames),
        slack_(slack_of(video.times)) {
    const std::span<const double> all = video.times;
    const auto [first, end] = frames_within(all, segment);
    first_ = first;
    times_ = all.subspan(first, end - first);
    end_time_ = end < std::ssize(all) ? all[end] : all.front() + duration_of(all);
  }

  void add_nearest(double time) {
    if (!std::isfinite(time)) throw DataError(concat("one of its frames' times is ", time));
    std::int64_t frame = std::ranges::lower_bound(times_, time) - times_.begin();
    if (frame == count() || (frame > 0 && time - times_[frame - 1] <= times_[frame] - time))
      --frame;
    const double half_frame = (end_time_ - times_.back()) / 2;
    add(frame, time >= times_.front() - half_frame &&
                   (time < end_time_ - slack_ || time == times_.back()));
  }

  void add_spread(Rng& rng) {
    const int clips = options_.clips.value_or(1);
    const bool is_random = !options_.clips && rule() == ClipStart::Rule::kRandom;
    for (int clip = 0; clip < clips; ++clip) {
      for (std::int64_t part = 0; part < frames_; ++part) {
        if (count() < frames_) {
          add(part, part < count());
          continue;
        }
        const std::int64_t first = part * count() / frames_;
        const std::int64_t length = (part + 1) * count() / frames_ - first;
        add(first + (is_random ? rng.integer(0, length - 1) : (2 * clip + 1) * length / clips / 2),
            true);
      }
    }
  }

  void add_clips(Rng& rng) {
    const std::int64_t last = last_start();
    const int clips = options_.clips.value_or(0);
    if (clips == 0) return add_clip(draw_start(last, rng));
    if (clips == 1) return add_clip(last / 2);
    for (int clip = 0; clip < clips; ++clip) add_clip(clip * last / (clips - 1));
  }

  std::vector<ChosenFrame> chosen;

 private:
  std::int64_t count() const { return std::ssize(times_); }
  ClipStart::Rule rule() const { return options_.start.value_or("random").rule(); }

  void add(std::int64_t frame, bool is_valid) {
    chosen.push_back({static_cast<std::int32_t>(first_ + std::min(frame, count() - 1)), is_valid});
  }

  /// The last frame from which the whole clip fits, or else the first.
  std::int64_t last_start() const {
    if (!options_.fps) {
      return std::max<std::int64_t>(count() - 1 - (frames_ - 1) * options_.step.value_or(1), 0);
    }
    const double latest = end_time_ - slack_ - static_cast<double>(frames_ - 1) / *options_.fps;
    return std::max<std::int64_t>(std::ranges::lower_bound(times_, latest) - times_.begin() - 1, 0);
  }

  std::int64_t draw_start(std::int64_t last, Rng& rng) const {
    if (const auto stated = options_.start.value_or("random").frame()) return *stated;
    if (rule() == ClipStart::Rule::kCenter) return last / 2;
    const auto keys = std::ranges::lower_bound(key_frames_, first_);
    const std::int64_t key_count = std::ranges::upper_bound(key_frames_, first_ + last) - keys;
    if (rule() == ClipStart::Rule::kRandom) return rng.integer(0, last);
    // Without a key frame, the start of the segment is the nearest to one.
    return key_count > 0 ? keys[rng.integer(0, key_count - 1)] - first_ : 0;
  }

  void add_clip(std::int64_t start) {
    for (std::int64_t place = 0; place < frames_; ++place) {
      if (!options_.fps || start >= count()) {
        const std::int64_t frame = start + place * options_.step.value_or(1);
        add(frame, frame < count());
        continue;
      }
      const double time = times_[start] + static_cast<double>(place) / *options_.fps + slack_;
      add(std::ranges::upper_bound(times_, time) - times_.begin() - 1,
          place == 0 || time < end_time_);
    }
  }

  const std::int64_t frames_;
  const ClipOptions& options_;
  const std::span<const std::int32_t> key_frames_;
  const double slack_;
  std::int64_t first_ = 0;
  std::span<const double> times_;
  double end_time_ = 0;  // When the last frame gives way.
};

}  // namespace

double duration_of(std::span<const double> times) {
  return times.size() < 2 ? 0 : 2 * times.back() - times.end()[-2] - times.front();
}

std::pair<std::int32_t, std::int32_t> frames_within(std::span<const double> times,
                                                    TimeSpan segment) {
  const auto first_from = [&](double time) {
    return static_cast<std::int32_t>(std::ranges::lower_bound(times, time - slack_of(times)) -
                                     times.begin());
  };
  const std::pair found(first_from(segment.start), first_from(segment.end));
  if (found.first < found.second) return found;
  throw DataError(concat("it has no frames from ", segment.start, " s to ", segment.end,
                         " s. Its first is at ", times.front(), " s, and its last at ",
                         times.back(), " s"));
}

std::vector<ChosenFrame> choose_frames(const Clip& clip, FrameTimes video, TimeSpan segment,
                                       std::span<const double> wanted_times, Rng& rng) {
  Chooser chooser(clip, video, segment);
  if (!clip.options().times.empty()) {
    const double origin = std::isfinite(segment.start) ? segment.start : 0;
    for (const double time : wanted_times) chooser.add_nearest(origin + time);
  } else if (clip.options().spread) {
    chooser.add_spread(rng);
  } else {
    chooser.add_clips(rng);
  }
  return std::move(chooser.chosen);
}

}  // namespace feedline
