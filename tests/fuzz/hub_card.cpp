// Any bytes as a data set's README.md: a DataError, or settings that are all parts of that text.
#include "io/remote/hub_card.h"

#include "feedline/error.h"
#include "fuzz/target.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  return {
      "---\nlicense: mit\nconfigs:\n- config_name: a # b\n  default: true\n  data_files:\n"
      "  - split: test\n    path:\n    - 'x/*'\n    - \"y\"\n  - path: [a, 'b',]\n    split: c\n"
      "-\n  data_dir: d\n  data_files: e.tar\n  other:\n    - f: g\ntags: []\n---\n# Text",
      "\ufeff---\r\nconfigs:\r\n  - data_files:\r\n      - a\r\n---"};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for (const feedline::CardConfig& config : feedline::parse_card(text)) {
    for (const feedline::CardSplit& split : config.splits) {
      for (const std::string& pattern : split.patterns) {
        feedline::test::require(text.find(pattern) != std::string_view::npos,
                                "a pattern is a part of the text");
      }
    }
  }
  return 0;
} catch (const feedline::DataError&) {
  return 0;
}
