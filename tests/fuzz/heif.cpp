// Any bytes describe a possible AVIF or HEIC picture or are refused. The libraries that decode it
// have fuzzers of their own.
#include "codecs/heif/container.h"
#include "feedline/error.h"
#include "fuzz/images/seeds.h"
#include "fuzz/target.h"
#include "jpeg/checks.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  Files files = heif_files();
  for (const std::string& file : files) {
    const heif::Picture picture = heif::read_picture(as_bytes(file));
    require(picture.orientation == 6 && picture.bits == 10 && picture.has_alpha &&
                picture.locate({0, 0, 6, 4}, picture.coded) == Rect{5, 3, 6, 4},
            "a seed is read as it was meant");
  }
  return files;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using feedline::test::require;
  const feedline::heif::Picture picture = feedline::heif::read_picture({data, size});
  require(picture.orientation >= 1 && picture.orientation <= 8, "the orientation is valid");
  require(picture.bits >= 8 && picture.bits <= 16, "the depth is valid");
  const auto plain = feedline::heif::read_picture(feedline::heif::without_transforms({data, size}));
  require(plain.orientation == 1 && !plain.crop, "its transforms can be taken out");
  const feedline::Rect shown =
      picture.locate(feedline::View::whole(picture.size()).window, picture.coded);
  require(shown.top >= 0 && shown.left >= 0 && shown.height > 0 && shown.width > 0 &&
              shown.top + shown.height <= picture.coded.height &&
              shown.left + shown.width <= picture.coded.width,
          "the crop lies inside the image");
  return 0;
} catch (const feedline::DataError&) {
  return 0;
}
