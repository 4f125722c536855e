// Writes the fuzzers' first inputs into FOLDER/decoder and FOLDER/index, which must exist.
#include <array>
#include <iostream>

#include "io/shard_file.h"
#include "jpeg/checks.h"
#include "support/files.h"

namespace fl = feedline;

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: feedline_fuzz_seeds FOLDER");
  const std::filesystem::path root = argv[1];
  const fl::test::TempDir scratch;
  fl::ShardFile shard(scratch.path() / "shard", 1U << 20U);
  for (std::uint8_t seed = 0; seed < 64; ++seed) {
    fl::Rng rng(seed);
    const std::string name = "seed-" + std::to_string(seed);
    std::ofstream(root / "decoder" / name, std::ios::binary) << fl::test::random_jpeg(rng, 48);
    shard.insert({rng.bits(), rng.bits()}, std::array{seed});
    // The first byte chooses between a stored file and a JPEG's checkpoints.
    std::ofstream(root / "index" / name, std::ios::binary)
        << seed << seed
        << (seed % 2 == 0 ? fl::test::read_file(scratch.path() / "shard") : std::string(7, '\1'));
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
