#include "io/remote/stragglers.h"

#include <algorithm>

namespace feedline {
namespace {

constexpr int kAnswersInMean = 256;
constexpr int kStragglerFactor = 4;
/// A shorter wait is hidden by reading ahead, and not worth a new connection.
constexpr std::chrono::milliseconds kShortestStraggle(100);
constexpr double kResendsPerAnswer = 0.05;
constexpr double kMostResendsSaved = 32;

}  // namespace

StragglerWatch::Server& StragglerWatch::state_of(const std::string& server) {
  return servers_[std::hash<std::string>()(server) % servers_.size()];
}

void StragglerWatch::note_answer(const std::string& server, Clock::duration latency) {
  const MutexLock lock(mutex_);
  Server& state = state_of(server);
  state.answers = std::min(state.answers + 1, kAnswersInMean);
  state.mean_latency += (latency - state.mean_latency) / state.answers;
  state.resends_left = std::min(state.resends_left + kResendsPerAnswer, kMostResendsSaved);
}

bool StragglerWatch::should_resend(const std::string& server, Clock::duration waited) {
  if (waited < kShortestStraggle) return false;
  const MutexLock lock(mutex_);
  Server& state = state_of(server);
  if (state.answers < kAnswersInMean || state.resends_left < 1 ||
      waited < kStragglerFactor * state.mean_latency) {
    return false;
  }
  state.resends_left -= 1;
  return true;
}

}  // namespace feedline
