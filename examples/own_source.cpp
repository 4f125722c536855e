// A source of your own, here for CIFAR-10's binary files:  example_own_source FILE...
#include <feedline/feedline.h>

#include <array>
#include <fstream>
#include <functional>
#include <iostream>
#include <iterator>
#include <string>
#include <vector>

namespace fl = feedline;

namespace {

/// Records of a label byte, and then a red, a green and a blue plane.
class CifarFile final : public fl::Source {
 public:
  explicit CifarFile(const std::string& path) : path_(path) {
    std::ifstream file(path, std::ios::binary);
    bytes_.assign(std::istreambuf_iterator<char>(file), {});
    if (bytes_.empty() || bytes_.size() % kRecordBytes != 0) {
      throw fl::ConfigError(path + " is not one of CIFAR-10's binary files");
    }
  }

  std::int64_t size() const override { return std::ssize(bytes_) / kRecordBytes; }

  fl::Schema schema() const override {
    return {fl::Field::image("image", {kSide, kSide, 3}), fl::Field::label("label")};
  }

  // Many threads call this at once. For an encoded image, set_bytes() or locate() would do.
  void read(std::int64_t index, fl::Sample& sample) const override {
    const auto* record = reinterpret_cast<const std::uint8_t*>(&bytes_[index * kRecordBytes]);
    if (record[0] > 9) throw fl::DataError("its label is " + std::to_string(record[0]));
    sample["label"].set<std::int64_t>(record[0]);
    const std::span pixels = sample["image"].allocate<std::uint8_t>({kSide, kSide, 3});
    for (std::size_t at = 0; at < pixels.size(); ++at) {
      pixels[at] = record[1 + at % 3 * kSide * kSide + at / 3];
    }
  }

  // The rest is optional: a name for messages, and what lets a saved state refuse other data.
  std::string name(std::int64_t index) const override {
    return path_ + ", record " + std::to_string(index);
  }
  std::uint64_t fingerprint() const override { return std::hash<std::string>()(bytes_); }

 private:
  static constexpr std::int64_t kSide = 32;
  static constexpr std::int64_t kRecordBytes = 1 + 3 * kSide * kSide;

  std::string path_;
  std::string bytes_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw fl::ConfigError("usage: example_own_source FILE...");
  std::vector<fl::AnySource> files;
  for (int file = 1; file < argc; ++file) files.emplace_back(CifarFile(argv[file]));

  // It now does whatever Feedline's own sources do.
  for (const fl::Subset& part : fl::split(fl::Concat(files), {0.9, 0.1})) {
    fl::Loader loader(part, {fl::RandomHorizontalFlip()}, {.batch_size = 256, .shuffle = true});
    std::array<std::int64_t, 10> counts = {};
    for (const fl::Batch& batch : loader.epoch()) {
      const std::int64_t* labels = batch["label"].data<std::int64_t>();
      for (std::int64_t row = 0; row < batch.size(); ++row) ++counts.at(labels[row]);
    }
    std::cout << part.size() << " images, by class:";
    for (const std::int64_t count : counts) std::cout << ' ' << count;
    std::cout << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
