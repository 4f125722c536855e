// Any bytes as a brace pattern: a ConfigError, or paths in which nothing is left to expand.
#include "feedline/error.h"
#include "fuzz/target.h"
#include "io/patterns.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  return {"train-{0008..11}.tar", "{a,b{1..3},}/{9..0..4}", "{x}{,{}", "}{4294967295..4294967290}"};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  constexpr std::size_t kMost = 50;
  const auto paths = feedline::expand_braces({reinterpret_cast<const char*>(data), size}, kMost);
  feedline::test::require(!paths.empty() && paths.size() <= kMost, "the limit holds");
  feedline::test::require(feedline::expand_braces(paths.back()) == std::vector{paths.back()},
                          "expansion is complete");
  return 0;
} catch (const feedline::ConfigError&) {
  return 0;
}
