#pragma once

#include <gtest/gtest.h>

#include <filesystem>

namespace feedline::test {

inline const std::filesystem::path kSourceTree = FEEDLINE_SOURCE_DIR;

/// For tests that read the repository's files, which the GPU kit's host lacks.
class WithSourceTree : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(kSourceTree / "src")) GTEST_SKIP() << "it needs the source tree";
  }
};

}  // namespace feedline::test
