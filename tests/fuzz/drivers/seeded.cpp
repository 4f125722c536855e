// Without libFuzzer: runs a target on its seeds, and then for a second of CPU time on mutations of
// them, which are the same in every run. Given files, it runs it on those instead.
#include <algorithm>
#include <array>
#include <ctime>
#include <span>

#include "feedline/random.h"
#include "fuzz/target.h"
#include "support/files.h"

namespace feedline::test {
namespace {

void run(const std::string& input) {
  // A copy with no terminator or spare room, so that a sanitizer sees any read past the end.
  const std::vector<std::uint8_t> bytes(input.begin(), input.end());
  LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
}

template <typename Items>
const auto& pick(const Items& items, Rng& rng) {
  return items[rng.integer(0, std::ssize(items) - 1)];
}

void mutate(std::string& input, const std::string& other, Rng& rng) {
  constexpr std::array<std::uint8_t, 8> kEdges = {0, 1, 0x7f, 0x80, 0xff, '9', '"', '\n'};
  // Half of the changes go to the start, where headers are.
  const std::int64_t reach = rng.chance(0.5) ? std::ssize(input) : 64;
  const std::size_t at = rng.integer(0, std::min(reach, std::ssize(input)));
  const std::size_t count = std::size_t{1} << rng.integer(0, 3);
  switch (rng.integer(0, 6)) {
    case 0: input.resize(at); break;
    case 1: input.erase(at, count); break;
    case 2: input.insert(at, other, rng.integer(0, std::ssize(other)), 4 * count); break;
    case 3: input.replace(at, count, count, static_cast<char>(pick(kEdges, rng))); break;
    case 4: input.replace(at, 1, 1, static_cast<char>(rng.bits())); break;
    default:
      if (at < input.size()) input[at] = static_cast<char>(input[at] ^ (1 << rng.integer(0, 7)));
  }
}

void run_mutations() {
  const std::vector<std::string> seeds = fuzz_seeds();
  require(!seeds.empty(), "a target has seeds");
  for (const std::string& seed : seeds) run(seed);
  Rng rng(0);
  int runs = 0;
  for (const std::clock_t end = std::clock() + CLOCKS_PER_SEC; std::clock() < end; ++runs) {
    std::string input = pick(seeds, rng);
    for (auto left = rng.integer(1, 4); left > 0; --left) mutate(input, pick(seeds, rng), rng);
    run(input);
  }
  std::cout << seeds.size() << " seeds and " << runs << " mutations\n";
}

}  // namespace
}  // namespace feedline::test

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that is a finding.
  if (argc == 1) feedline::test::run_mutations();
  for (const char* path : std::span(argv, argc).subspan(1)) {
    feedline::test::run(feedline::test::read_file(path));
  }
  return 0;
}
