#include "io/remote/stragglers.h"

#include <gtest/gtest.h>

namespace feedline::test {
namespace {

using std::chrono::milliseconds;

TEST(Stragglers, AreResentOnceTheUsualLatencyIsKnownAndWithinABudget) {
  StragglerWatch watch;
  for (int answer = 0; answer < 100; ++answer) watch.note_answer("a", milliseconds(50));
  EXPECT_FALSE(watch.should_resend("a", milliseconds(5000)));
  for (int answer = 0; answer < 210; ++answer) watch.note_answer("a", milliseconds(50));
  EXPECT_FALSE(watch.should_resend("a", milliseconds(150)));
  int resent = 0;
  for (int late = 0; late < 100; ++late)
    resent += watch.should_resend("a", milliseconds(250)) ? 1 : 0;
  EXPECT_EQ(resent, 310 / 20);
}

}  // namespace
}  // namespace feedline::test
