// Under libFuzzer: puts the target's seeds into the corpus folder, if the first argument is one.
#include <filesystem>
#include <fstream>

#include "fuzz/target.h"

// NOLINTNEXTLINE(readability-identifier-naming, readability-non-const-parameter)
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  if (*argc < 2 || !std::filesystem::is_directory((*argv)[1])) return 0;
  const std::filesystem::path corpus = (*argv)[1];
  int number = 0;
  for (const std::string& seed : feedline::test::fuzz_seeds()) {
    std::ofstream(corpus / ("seed-" + std::to_string(number++)), std::ios::binary) << seed;
  }
  return 0;
}
