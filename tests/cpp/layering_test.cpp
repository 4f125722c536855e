// Includes run one way, and each large library stays inside the layer that wraps it.
#include <gtest/gtest.h>

#include <map>
#include <set>
#include <sstream>

#include "support/files.h"

namespace feedline::test {
namespace {

using Words = std::set<std::string>;

/// By folder: the layers and the wrapped libraries that it may include, besides the public headers.
const std::map<std::string, Words>& allowed_includes() {
  static const std::map<std::string, Words> allowed = {
      {"include", {}},
      {"python_bindings", {}},
      {"examples", {"cuda", "opencv2"}},
      {"src/core", {"core", "cuda_fp16", "cuda_bf16"}},
      {"src/order", {"order", "core"}},
      {"src/io", {"io", "core"}},
      {"src/sources", {"sources", "core", "io"}},
      {"src/codecs", {"codecs", "core", "kernels", "jpeglib", "png", "hwy"}},
      {"src/kernels", {"kernels", "core", "hwy"}},
      {"src/ops", {"ops", "core", "kernels"}},
      {"src/plan", {"plan", "core", "codecs", "kernels"}},
      {"src/device", {"device", "core", "cuda"}},
      {"src/runtime", {"runtime", "core", "order", "io", "plan", "device", "oneapi"}}};
  return allowed;
}

/// The layer or the wrapped library that an #include names, if it names one.
std::optional<std::string> guarded_part(const std::string& line) {
  static const Words libraries = {"oneapi", "tbb",     "hwy",       "jpeglib",
                                  "png",    "opencv2", "cuda_fp16", "cuda_bf16"};
  const std::size_t start = line.find_first_of("<\"") + 1;
  const std::size_t end = line.find_first_of("/.>", start);
  const std::string word = line.substr(start, end - start);
  const bool is_layer = line[end] == '/' && allowed_includes().contains("src/" + word);
  if (word.empty()) return "a relative path";
  if (is_layer || libraries.contains(word)) return word;
  if (word.starts_with("cuda")) return "cuda";
  return std::nullopt;
}

class Layering : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(root / "src")) GTEST_SKIP() << "it needs the source tree";
  }

  std::filesystem::path root = FEEDLINE_SOURCE_DIR;
};

TEST_F(Layering, EachFolderIncludesOnlyWhatItMay) {
  for (const auto& [folder, allowed] : allowed_includes()) {
    int includes = 0;
    for (const auto& file : std::filesystem::recursive_directory_iterator(root / folder)) {
      if (!Words{".h", ".cpp", ".cu"}.contains(file.path().extension())) continue;
      std::istringstream lines(read_file(file));
      for (std::string line; std::getline(lines, line);) {
        if (!line.starts_with("#include")) continue;
        ++includes;
        const std::optional<std::string> part = guarded_part(line);
        const bool is_opt_in = part == "opencv2" && file.path().filename() == "opencv.h";
        EXPECT_TRUE(!part || allowed.contains(*part) || is_opt_in) << file << ": " << line;
      }
    }
    EXPECT_GT(includes, 0) << folder;
  }
}

TEST_F(Layering, HasARuleForEveryFolderOfTheLibrary) {
  for (const auto& entry : std::filesystem::directory_iterator(root / "src")) {
    if (!entry.is_directory()) continue;
    EXPECT_TRUE(allowed_includes().contains("src/" + entry.path().filename().string())) << entry;
  }
}

}  // namespace
}  // namespace feedline::test
