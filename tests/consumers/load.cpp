#include "load.h"

#include <feedline/feedline.h>

#include <algorithm>
#include <stdexcept>

namespace fl = feedline;

namespace {

/// Image number i is all of level i.
struct Greys final : fl::Source {
  std::int64_t size() const override { return 10; }
  fl::Schema schema() const override { return {fl::Field::image("image", {16, 16, 3})}; }
  void read(std::int64_t index, fl::Sample& sample) const override {
    std::ranges::fill(sample["image"].allocate<std::uint8_t>({16, 16, 3}), index);
  }
};

}  // namespace

std::string load_an_epoch() {
  fl::Loader loader(Greys(), {fl::Resize(8)}, {.batch_size = 1, .shuffle = true});
  int sum = 0;
  for (const fl::Batch& batch : loader.epoch()) sum += *batch["image"].data<std::uint8_t>();
  if (sum != 45) throw std::runtime_error("the levels add up to " + std::to_string(sum));

  std::string version = std::to_string(FEEDLINE_VERSION_MAJOR) + '.' +
                        std::to_string(FEEDLINE_VERSION_MINOR) + '.' +
                        std::to_string(FEEDLINE_VERSION_PATCH);
  if (version != fl::kVersion) throw std::runtime_error("kVersion is not " + version);
  return version;
}
