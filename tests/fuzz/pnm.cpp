// Any bytes as an image and as a mask, starting from PBMs, PGMs and PPMs.
#include "fuzz/images/exercise.h"
#include "fuzz/images/seeds.h"
#include "fuzz/target.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  return checked_images(pnm_files());
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  feedline::test::exercise_image({data, size});
  return 0;
}
