// Any bytes as each file that describes a YOLO data set, and as a path that one holds.
#include "sources/labelling/yolo_config.h"

#include <array>

#include "feedline/error.h"
#include "fuzz/target.h"
#include "sources/labelling/written_paths.h"
#include "sources/plain_text.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  const std::string usual =
      "path: ../a # b\ntrain: &t [c, 'd.txt']\nval: *t\ntest:\nnc: 2\nnames:\n  0: \"e\"\n"
      "  1: f\nkpt_shape: [2, 3]\nflip_idx: [1, 0]\nroboflow: {g: h}\ndownload: |\n  i\n";
  return {usual,
          "---\nnames:\n- a\n- 1: b\nTrain: C:\\c\\images\\train\n",
          "classes = 2 # a\r\ntrain=data/train.txt\r\n; b\r\nnames = data/obj.names\r\n",
          "\ufeffcat\ndog\n\n",
          "\"D:\\a\\val2017\\..\\images/b.jpg\"",
          R"({"categories": [{"id": 0, "name": "a"}, {"id": 3, "name": "\u00e9"}], "info": {}})"};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using feedline::test::require;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const auto check = [](auto find_names) {
    try {
      const std::vector<std::string> names = find_names();
      require(names.size() <= 100'000, "the classes are within their limit");
      for (const std::string& name : names) require(feedline::is_utf8(name), "a name is UTF-8");
    } catch (const feedline::DataError&) {
      return;
    }
  };
  check([&] { return feedline::parse_data_yaml(text).names; });
  check([&] { return feedline::parse_darknet_data(text).names; });
  check([&] { return feedline::parse_class_names(text); });
  check([&] { return feedline::parse_label_studio_notes(text); });
  feedline::resolve_written(text, std::array<std::string, 1>{"/a"}, [](const std::string& path) {
    require(path.starts_with('/'), "a path starts at the root");
    return false;
  });
  return 0;
}
