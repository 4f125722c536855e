// Includes run one way, each large library stays inside the layer that wraps it, no name has two
// definitions, and every mutex is one that Clang can check.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <regex>
#include <set>
#include <sstream>
#include <vector>

#include "cpp/source_tree.h"
#include "support/files.h"

namespace feedline::test {
namespace {

namespace fs = std::filesystem;
using Words = std::set<std::string>;
using Graph = std::map<std::string, Words>;

/// By folder: the layers and the wrapped libraries that it may include, besides the public headers.
const std::map<std::string, Words>& allowed_includes() {
  static const std::map<std::string, Words> allowed = {
      {"include", {}},
      {"python_bindings", {}},
      {"examples", {"cuda", "opencv2"}},
      {"src/core", {"core", "cuda_fp16", "cuda_bf16"}},
      {"src/sampling", {"sampling", "core"}},
      {"src/io", {"io", "core"}},
      {"src/sources", {"sources", "core", "io", "sampling", "libdeflate"}},
      {"src/codecs",
       {"codecs", "core", "kernels", "ffmpeg", "jpeglib", "png", "libdeflate", "hwy"}},
      {"src/ffmpeg", {"ffmpeg", "core", "libav"}},
      {"src/kernels", {"kernels", "core", "hwy"}},
      {"src/ops", {"ops", "core", "kernels"}},
      {"src/scene", {"scene", "core", "kernels"}},
      {"src/fields", {"fields", "core", "codecs", "kernels", "scene", "device"}},
      {"src/pipeline", {"pipeline", "core", "codecs", "scene", "fields"}},
      {"src/buckets", {"buckets", "core", "io", "codecs", "ops", "sources", "fields"}},
      {"src/deferred", {"deferred", "core", "io", "codecs", "kernels", "scene", "ops"}},
      {"src/device", {"device", "core", "cuda"}},
      {"src/runtime",
       {"runtime", "core", "sampling", "io", "pipeline", "fields", "device", "oneapi"}}};
  return allowed;
}

std::vector<std::string> include_lines(const std::string& text) {
  std::vector<std::string> found;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("#include")) found.push_back(line);
  }
  return found;
}

/// The layer or the wrapped library that an #include names, if it names one.
std::optional<std::string> guarded_part(const std::string& line) {
  static const Words libraries = {"oneapi",     "tbb",     "hwy",       "jpeglib",  "png",
                                  "libdeflate", "opencv2", "cuda_fp16", "cuda_bf16"};
  const std::size_t start = line.find_first_of("<\"") + 1;
  const std::size_t end = line.find_first_of("/.>", start);
  const std::string word = line.substr(start, end - start);
  const bool is_layer = line[end] == '/' && allowed_includes().contains("src/" + word);
  if (word.empty()) return "a relative path";
  if (is_layer || libraries.contains(word)) return word;
  if (word.starts_with("cuda")) return "cuda";
  if (word.starts_with("libav") || word == "libswscale") return "libav";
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

/// The names along some circle, with the first again at the end. Empty if there is none.
std::vector<std::string> find_circle(const Graph& graph) {
  std::vector<std::string> path;
  Words visited;
  const std::function<bool(const std::string&)> closes_circle = [&](const std::string& node) {
    const auto earlier = std::ranges::find(path, node);
    if (earlier != path.end()) {
      path.erase(path.begin(), earlier);
      path.push_back(node);
      return true;
    }
    if (!graph.contains(node) || !visited.insert(node).second) return false;
    path.push_back(node);
    if (std::ranges::any_of(graph.at(node), closes_circle)) return true;
    path.pop_back();
    return false;
  };
  for (const auto& [node, targets] : graph) {
    if (closes_circle(node)) break;
  }
  return path;
}

TEST(FindCircle, TellsACircleFromADiamond) {
  Graph graph = {{"a", {"b", "c"}}, {"b", {"d"}}, {"c", {"d"}}, {"d", {"e"}}};
  EXPECT_TRUE(find_circle(graph).empty());
  graph["e"] = {"b"};
  EXPECT_EQ(find_circle(graph), (std::vector<std::string>{"b", "d", "e", "b"}));
}

class Layering : public WithSourceTree {
 protected:
  /// The text of each C++ file in these folders, by its path from the root.
  std::map<fs::path, std::string> sources(const Words& folders) const {
    std::map<fs::path, std::string> texts;
    for (const std::string& folder : folders) {
      for (const auto& file : fs::recursive_directory_iterator(root / folder)) {
        if (!Words{".h", ".cpp", ".cu"}.contains(file.path().extension())) continue;
        texts[file.path().lexically_relative(root)] = read_file(file);
      }
    }
    return texts;
  }

  /// Each file under `folder`, with each header of src that it includes.
  std::vector<std::pair<fs::path, fs::path>> private_includes(const std::string& folder) const {
    std::vector<std::pair<fs::path, fs::path>> pairs;
    for (const auto& [file, text] : sources({folder})) {
      for (const std::string& line : include_lines(text)) {
        const std::size_t start = line.find('"') + 1;
        const fs::path header = "src/" + line.substr(start, line.find('"', start) - start);
        if (start > 0 && fs::exists(root / header)) pairs.emplace_back(file, header);
      }
    }
    return pairs;
  }

  fs::path root = kSourceTree;
};

TEST_F(Layering, EachFolderIncludesOnlyWhatItMay) {
  for (const auto& [folder, allowed] : allowed_includes()) {
    int includes = 0;
    for (const auto& [file, text] : sources({folder})) {
      for (const std::string& line : include_lines(text)) {
        ++includes;
        const std::optional<std::string> part = guarded_part(line);
        const bool is_opt_in = part == "opencv2" && file.filename() == "opencv.h";
        EXPECT_TRUE(!part || allowed.contains(*part) || is_opt_in) << file << ": " << line;
      }
    }
    EXPECT_GT(includes, 0) << folder;
  }
}

// Within each folder, a subfolder counts as one, and so does a header with its source file.
TEST_F(Layering, NoFilesOrFoldersIncludeEachOtherInACircle) {
  Graph graph;
  for (auto [file, header] : private_includes("src")) {
    file.replace_extension();
    header.replace_extension();
    const auto [from, to] = std::ranges::mismatch(file, header);
    if (from == file.end() || to == header.end()) continue;
    const fs::path folder = std::accumulate(file.begin(), from, fs::path(), std::divides());
    graph[folder / *from].insert(folder / *to);
  }
  EXPECT_TRUE(graph["src/codecs"].contains("src/core"));
  EXPECT_EQ(find_circle(graph), std::vector<std::string>());
}

TEST_F(Layering, TheRuntimeIncludesOnlyDownwards) {
  const std::map<std::string, int> depths = {
      {"src/runtime", 0},         {"src/runtime/ring", 1},  {"src/runtime/building", 2},
      {"src/runtime/reading", 3}, {"src/runtime/stats", 4}, {"src/runtime/tuning", 4}};
  int checked = 0;
  for (const auto& [file, header] : private_includes("src/runtime")) {
    ASSERT_TRUE(depths.contains(file.parent_path())) << file << " is in a folder without a rule";
    if (!depths.contains(header.parent_path())) continue;
    ++checked;
    EXPECT_LE(depths.at(file.parent_path()), depths.at(header.parent_path()))
        << file << " includes " << header;
  }
  EXPECT_GT(checked, 0);
}

TEST_F(Layering, EveryMutexIsAnnotated) {
  const std::regex standard_mutex(R"(std::\w*mutex\b)");
  Words users;
  for (const auto& [file, text] : sources({"include", "src", "python_bindings"})) {
    if (text.find("mutex") != std::string::npos && std::regex_search(text, standard_mutex)) {
      users.insert(file);
    }
  }
  users.erase("python_bindings/native/old_libstdcxx.cpp");  // It defines a part of libstdc++.
  EXPECT_EQ(users, Words{"include/feedline/detail/mutex.h"});
}

TEST_F(Layering, NoNameIsDefinedInTwoFiles) {
  std::map<std::string, fs::path> homes;
  for (const auto& [file, text] : sources({"include", "src", "python_bindings"})) {
    for (const std::string& name : shared_definitions(text)) {
      const auto [home, is_new] = homes.emplace(name, file);
      EXPECT_TRUE(is_new) << name << " is defined in " << home->second << " and in " << file;
    }
  }
  EXPECT_TRUE(homes.contains("feedline::Loader"));
}

TEST_F(Layering, HasARuleForEveryFolderOfTheLibrary) {
  for (const auto& entry : fs::directory_iterator(root / "src")) {
    if (!entry.is_directory()) continue;
    EXPECT_TRUE(allowed_includes().contains("src/" + entry.path().filename().string())) << entry;
  }
}

}  // namespace
}  // namespace feedline::test
