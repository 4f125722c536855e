// Any bytes as an image and as a mask, starting from files of every format.
#include "fuzz/images/exercise.h"
#include "fuzz/images/seeds.h"
#include "fuzz/target.h"
#include "jpeg/checks.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  Rng rng(0);
  Files files = library_files();
  files.insert(files.end(),
               {bmp_files()[0], pnm_files()[0], lossless_jpeg_files()[0], random_jpeg(rng, 48)});
  return checked_images(files);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  feedline::test::exercise_image({data, size});
  return 0;
}
