// Any bytes, with a right checksum, as a shard's stored index: a miss, or one that is safe to use.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "fuzz/target.h"
#include "sources/tar/stored_index.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  const TarIndex index = {.extensions = {"jpg", "cls"},
                          .ends = {{2, 1}, {3, 4}},
                          .members = {{512, 900, 0}, {'7', 1, 1}, {3072, 20, 0}},
                          .keys = "ab/c"};
  std::vector<std::string> seeds = {StoredIndex{{10240, 1, 2}, std::nullopt, index}.to_bytes(),
                                    StoredIndex{{300, 1, 2}, FileStamp{10240}, index}.to_bytes()};
  for (std::string& seed : seeds) seed.resize(seed.size() - sizeof(std::uint64_t));
  return seeds;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string bytes(data, data + size);
  const std::uint64_t checksum = XXH3_64bits(bytes.data(), size);
  bytes.append(reinterpret_cast<const char*>(&checksum), sizeof(checksum));
  const auto stored = feedline::StoredIndex::from_bytes(bytes);
  if (!stored) return 0;
  for (std::int64_t sample = 0; sample < stored->index.size(); ++sample) {
    feedline::test::require(!stored->index.key(sample).empty(), "a sample has a key");
    stored->index.describe_members(sample);
  }
  feedline::test::require(stored->to_bytes() == bytes, "an index has one stored form");
  return 0;
}
