#include "cpp/model_run.h"
#include "cuda/fixture.h"

namespace feedline::test {
namespace {

using ModelOnGpus = CudaTest;

// The trainer's reads run late, and the stand-in objects to any write that could overtake one.
TEST_F(ModelOnGpus, ForetellsRandomSteps) {
  run_against_model(8, {"cuda:1", {"cuda:2", "cuda:0", "cuda:1"}}, [&](const Batch& batch) {
    for (const Batch& part : batch.parts()) read(part);
  });
}

}  // namespace
}  // namespace feedline::test
