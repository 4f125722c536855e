// What each fuzz target, tests/fuzz/NAME.cpp, defines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

/// Takes any bytes and returns 0. It catches the errors that bad input should cause; anything else
/// that escapes, or an abort, is a finding.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace feedline::test {

/// Small generated inputs, mostly valid, that between them reach every part of the format.
std::vector<std::string> fuzz_seeds();

/// For a target's own checks.
inline void require(bool holds, std::string_view promise) {
  if (holds) return;
  std::cerr << "broken: " << promise << '\n';
  std::abort();
}

}  // namespace feedline::test
