#include "io/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include "core/text.h"

namespace feedline {
namespace {

constexpr std::chrono::seconds kBeforeFirstDraw(1);
constexpr std::chrono::milliseconds kBetweenDraws(200);

}  // namespace

ProgressLine::ProgressLine(std::string title, std::size_t parts)
    : title_(std::move(title)),
      is_shown_(isatty(STDERR_FILENO) == 1),
      shares_(is_shown_ ? parts : 0),
      next_draw_(start_ + kBeforeFirstDraw) {}

ProgressLine::~ProgressLine() {
  const MutexLock lock(mutex_);
  if (width_ > 0) draw("");
}

void ProgressLine::report(std::size_t part, std::int64_t done, std::int64_t total) {
  if (!is_shown_ || total <= 0) return;
  const MutexLock lock(mutex_);
  const double share =
      std::clamp(static_cast<double>(done) / static_cast<double>(total), shares_[part], 1.0);
  sum_ += share - std::exchange(shares_[part], share);
  const Clock::time_point now = Clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + kBetweenDraws;
  const double whole = sum_ / static_cast<double>(shares_.size());
  std::string line = concat("Feedline is ", title_, ": ", static_cast<int>(100 * whole), '%');
  if (whole >= 0.01) {
    line += concat(", ", std::lround(seconds(now - start_) * (1 - whole) / whole), " s left");
  }
  draw(line);
}

/// Spaces erase the line before, since not every terminal knows escape codes.
void ProgressLine::draw(const std::string& line) {
  width_ = std::max(width_, line.size());
  static_cast<void>(std::fprintf(stderr, "\r%-*s\r", static_cast<int>(width_), line.c_str()));
}

}  // namespace feedline
