// Any bytes as a stored index. A fuzzer would never get past the checksums, so this also enters
// behind them: as a file whose header is made valid, and as a sound JPEG's checkpoints.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "fuzz/target.h"
#include "io/cache_table.h"
#include "jpeg/checks.h"
#include "support/files.h"

namespace feedline::test {
namespace {

void use_as_shard(Bytes input, bool mend_header) {
  constexpr std::size_t kHashedBytes = 48;
  static const TempDir folder;
  std::string file(input.begin(), input.end());
  if (mend_header && file.size() >= kHashedBytes + sizeof(std::uint64_t)) {
    std::memcpy(file.data(), "FLseek1", 8);
    const std::uint64_t check = XXH3_64bits(file.data(), kHashedBytes);
    std::memcpy(&file[kHashedBytes], &check, sizeof(check));
  }
  CacheTable shard(folder.write("shard", file), 1U << 20U);
  for (const std::uint64_t tag : {std::uint64_t{0}, scramble(input.size()), ~std::uint64_t{0}}) {
    const std::array<std::uint8_t, 3> stored = {1, 2, static_cast<std::uint8_t>(tag)};
    std::array<std::uint8_t, 3> found = {};
    const bool saved = shard.insert({tag, tag}, stored);
    if (shard.find({tag, tag}, found) ? found != stored : saved) std::abort();
  }
}

void use_as_checkpoints(Bytes input, std::uint8_t choice) {
  static const std::vector<std::string> files = [] {
    Rng rng(0);
    std::vector<std::string> made(16);
    for (std::string& file : made) file = with_trailer(random_jpeg(rng, 64), rng);
    return made;
  }();
  static DecodeMemory memory;
  Rng rng(choice + input.size());
  if (input.empty()) return;
  ForgedIndex index(input);
  const auto reader = open_seeking(as_bytes(files[choice % files.size()]), memory, &index);
  if (rng.chance(0.3)) reader->try_shrink(2 << rng.integer(0, 2));
  read_region(*reader, random_region(reader->size(), rng));
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  const TempDir scratch;
  CacheTable shard(scratch.path() / "shard", 1U << 20U);
  Rng rng(0);
  std::vector<std::string> seeds;
  for (std::uint8_t seed = 0; seed < 64; ++seed) {
    shard.insert({rng.bits(), rng.bits()}, std::array{seed});
    // The first byte chooses between a stored file and a JPEG's checkpoints.
    seeds.push_back(std::string(2, static_cast<char>(seed)) +
                    (seed % 2 == 0 ? read_file(scratch.path() / "shard") : std::string(7, '\1')));
  }
  return seeds;
}

}  // namespace feedline::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  const feedline::Bytes input(data + 2, size - 2);
  if (data[0] % 2 == 0) {
    feedline::test::use_as_shard(input, data[1] % 8 != 0);
  } else {
    feedline::test::use_as_checkpoints(input, data[1]);
  }
  return 0;
}
