// The `configs` in the YAML header of a data set's README.md.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace feedline {

struct CardSplit {
  std::string name = "train";
  std::vector<std::string> patterns = {};
};

struct CardConfig {
  std::string name = "default";
  bool is_default = false;
  std::string folder = {};  ///< Where the patterns start.
  /// If there are none, the files' names tell.
  std::vector<CardSplit> splits = {};
};

/// It reads the block style that `datasets` writes and documents, and lists in brackets. Throws
/// DataError if a setting that it needs uses more of YAML.
std::vector<CardConfig> parse_card(std::string_view readme);

}  // namespace feedline
