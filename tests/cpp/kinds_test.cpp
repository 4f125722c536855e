// Every kind of field is registered, and the runtime knows none of them.
#include <gtest/gtest.h>

#include <filesystem>
#include <regex>
#include <sstream>

#include "cpp/source_tree.h"
#include "feedline/schema.h"
#include "support/files.h"

namespace feedline::test {
namespace {

TEST(Kinds, HaveTheirNamesInTheOrderOfTheEnum) {
  EXPECT_EQ(Choice(Kind::kImage).name(), "image");
  EXPECT_EQ(Choice(Kind::kBytes).name(), "bytes");
  EXPECT_EQ(Choice<Kind>("transform"), Kind::kTransform);
}

bool names_a_kind(const std::string& line) {
  static const std::regex words(R"(\bKind::|\bkind *[!=]=|fields/(image/|array|mixing|host_mix))"
                                "|picture|masks|boxes|label|patch|mix(ing|er|op|up)|cutmix",
                                std::regex::icase);
  static const std::regex comment_or_other_word("//.*|[Dd]ispatch");
  return std::regex_search(std::regex_replace(line, comment_or_other_word, ""), words);
}

using Runtime = WithSourceTree;

TEST_F(Runtime, NamesNoKindOfField) {
  ASSERT_TRUE(names_a_kind("  if (field.kind == Kind::kText) return;"));
  const std::filesystem::path runtime = kSourceTree / "src/runtime";
  for (const auto& file : std::filesystem::recursive_directory_iterator(runtime)) {
    if (file.is_directory()) continue;
    std::istringstream lines(read_file(file));
    for (std::string line; std::getline(lines, line);) {
      // A check adds up the counts of the public CheckReport, whoever made them.
      if (line.find("add_counts(") != std::string::npos) continue;
      EXPECT_FALSE(names_a_kind(line)) << file << ": " << line;
    }
  }
}

}  // namespace
}  // namespace feedline::test
