// Any bytes have a possible size or are refused, and no read leaves the file.
#include "codecs/format.h"
#include "codecs/header.h"
#include "feedline/error.h"
#include "fuzz/images/seeds.h"
#include "fuzz/target.h"
#include "jpeg/checks.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  Rng rng(0);
  Files files = library_files();
  for (const std::string& file : oriented_files()) files.push_back(file);
  files.push_back(random_jpeg(rng, 48));
  return files;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  // Only the host's libjxl reads that format's header.
  if (feedline::detect_format({data, size}) == feedline::ImageFormat::kJxl) return 0;
  using feedline::test::require;
  const auto length = static_cast<std::int64_t>(size);
  const auto read = [&](std::int64_t offset, std::int64_t count) {
    require(offset >= 0 && count >= 0 && count <= length - offset, "a read lies inside the file");
    return std::string(data + offset, data + offset + count);
  };
  const feedline::Size stored = feedline::read_image_header(length, read).stored;
  require(stored.height > 0 && stored.width > 0, "a size is positive");
  return 0;
} catch (const feedline::DataError&) {
  return 0;
}
