#include <gtest/gtest.h>

#include "cpp/model_run.h"

namespace feedline::test {
namespace {

TEST(Model, ForetellsRandomStepsOnTheCpu) {
  run_against_model(60, {"cpu"});
}

}  // namespace
}  // namespace feedline::test
