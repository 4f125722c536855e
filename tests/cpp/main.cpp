// Runs the tests apart from the user's cache, and from any launcher that started them. Unset seeds
// are all zero, so that a failure repeats.
#include <gmock/gmock.h>

#include "feedline/detail/framework.h"
#include "support/environment.h"
#include "support/files.h"

int main(int argc, char** argv) {
  const feedline::test::TempDir cache;
  const feedline::test::ScopedVariables variables({{"FEEDLINE_CACHE_DIR", cache.path()},
                                                   {"WORLD_SIZE", {}},
                                                   {"RANK", {}},
                                                   {"OMPI_COMM_WORLD_SIZE", {}},
                                                   {"PMI_SIZE", {}},
                                                   {"SLURM_STEP_NUM_TASKS", {}}});
  feedline::detail::set_seed_source([] { return std::uint64_t{0}; });
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
