// Includes run one way, each large library stays inside the layer that wraps it, and no name has
// two definitions.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <regex>
#include <set>
#include <sstream>
#include <vector>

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
      {"src/sampling", {"sampling", "core"}},
      {"src/io", {"io", "core"}},
      {"src/sources", {"sources", "core", "io"}},
      {"src/codecs", {"codecs", "core", "kernels", "jpeglib", "png", "hwy"}},
      {"src/kernels", {"kernels", "core", "hwy"}},
      {"src/ops", {"ops", "core", "kernels"}},
      {"src/scene", {"scene", "core", "kernels"}},
      {"src/fields", {"fields", "core", "codecs", "kernels", "scene", "device"}},
      {"src/plan", {"plan", "core", "codecs", "scene", "fields"}},
      {"src/device", {"device", "core", "cuda"}},
      {"src/runtime", {"runtime", "core", "sampling", "io", "plan", "fields", "device", "oneapi"}}};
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

/// The qualified names of the types, inline functions and inline variables that a file defines for
/// other files too. The linker does not refuse a second definition of these: it silently uses one
/// for both. This relies on clang-format, which indents everything but namespaces.
Words shared_definitions(const std::string& text) {
  static const std::regex type(R"(^(?:class|struct|union|enum(?: class)?) ([\w:]+)( [^;]*)?\{.*)");
  static const std::regex function(R"(^(?:inline|constexpr) [^=({]*?(\w+\([^)]*).*)");
  static const std::regex variable(R"(^inline [^=({]*?(\w+)( =|\{|;).*)");
  static const std::regex parameter_name(R"( \w+(,|$))");
  Words names;
  std::vector<std::string> spaces;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("namespace") && line.ends_with('{')) {
      spaces.push_back(line == "namespace {" ? "" : line.substr(10, line.size() - 12));
    } else if (line.starts_with("}  // namespace") && !spaces.empty()) {
      spaces.pop_back();
    }
    if (line.empty() || line[0] < 'a' || std::ranges::count(spaces, "") > 0) continue;
    std::smatch match;
    if (std::regex_match(line, match, type) || std::regex_match(line, match, function) ||
        std::regex_match(line, match, variable)) {
      std::string name;
      for (const std::string& space : spaces) name += space + "::";
      names.insert(name + std::regex_replace(match.str(1), parameter_name, "$1"));
    }
  }
  return names;
}

TEST(SharedDefinitions, AreThoseThatOtherFilesCanClashWith) {
  EXPECT_EQ(shared_definitions("namespace a::b {\nclass Declared;\nnamespace {\nstruct Own {};\n"
                               "}  // namespace\nclass C final : public D {\n  struct E {};\n};\n"
                               "struct F {};\nenum class G : int { kH };\ninline int i = 0;\n"
                               "inline int j(int k, const L& m) {\n}  // namespace a::b\n"),
            (Words{"a::b::C", "a::b::F", "a::b::G", "a::b::i", "a::b::j(int, const L&"}));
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

TEST_F(Layering, NoNameIsDefinedInTwoFiles) {
  std::map<std::string, std::filesystem::path> homes;
  for (const char* folder : {"include", "src", "python_bindings"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(root / folder)) {
      if (!Words{".h", ".cpp", ".cu"}.contains(file.path().extension())) continue;
      for (const std::string& name : shared_definitions(read_file(file))) {
        const auto [home, is_new] = homes.emplace(name, file);
        EXPECT_TRUE(is_new) << name << " is defined in " << home->second << " and in " << file;
      }
    }
  }
  EXPECT_TRUE(homes.contains("feedline::Loader"));
}

TEST_F(Layering, HasARuleForEveryFolderOfTheLibrary) {
  for (const auto& entry : std::filesystem::directory_iterator(root / "src")) {
    if (!entry.is_directory()) continue;
    EXPECT_TRUE(allowed_includes().contains("src/" + entry.path().filename().string())) << entry;
  }
}

}  // namespace
}  // namespace feedline::test
