// Any bytes have an orientation from 1 to 8.
#include "codecs/format.h"
#include "fuzz/images/seeds.h"
#include "fuzz/target.h"
#include "jpeg/checks.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  Files files = oriented_files();
  for (const std::string& file : files) {
    require(exif_orientation(as_bytes(file)) == 6, "a seed's orientation is found");
  }
  return files;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // Only the host's libjxl reads that format's header.
  if (feedline::detect_format({data, size}) == feedline::ImageFormat::kJxl) return 0;
  const int orientation = feedline::exif_orientation({data, size});
  feedline::test::require(orientation >= 1 && orientation <= 8, "the orientation is valid");
  return 0;
}
