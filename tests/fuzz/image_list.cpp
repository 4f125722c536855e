// Any bytes as a list, after one that picks the options: a ConfigError, or rows that can be read.
#include "fuzz/memory_bytes.h"
#include "sources/list/contents.h"

namespace feedline::test {
namespace {

constexpr char kChoices = 14;
constexpr char kFirstForSounds = 12;

ImageListOptions pick_options(std::uint8_t choice) {
  switch (choice % kChoices) {
    case 1: return {.path = "file", .label = -1};
    case 2: return {.labels = std::vector<ListColumn>{1, "label"}};
    case 3: return {.classes = {"cat", "dog"}, .label_dtype = DType::kFloat32};
    case 4: return {.label_dtype = DType::kInt8, .suffix = ".jpg"};
    case 5: return {.labels_are_names = true, .delimiter = ' '};
    case 6: return {.encoding = "CP1252"};
    case 7: return {.where = {{-1, {"cat", "1"}}}};
    case 8: return {.label_dtype = DType::kBool, .multi_label = true};
    case 9: return {.classes = {"cat", "dog"}, .label_separators = "+", .match_case = true};
    case 10: return {.path = 1, .caption = -1, .header = true};
    case 11: return {.suffix = ".jpg", .header = false};
    case 13: return {.start = 1, .duration = -1};
    default: return {};
  }
}

void check(std::string_view text, const ImageListOptions& options, Kind kind) {
  const MemoryBytes bytes(text);
  const ListContents list({bytes, options, [](const std::string& path) { return path == "id.jpg"; },
                           false, Medium::of(kind)});
  require(list.parts().empty() || std::ssize(list.parts()) == list.size(), "each row has times");
  for (const auto& [start, end] : list.parts())
    require(!(start < 0 || end < 0), "no time is negative");
  const Labels& labels = list.labels();
  const std::int64_t width = !labels.shape ? 0 : labels.shape->empty() ? 1 : labels.shape->back();
  require(list.label_format().sets && labels.shape
              ? std::ssize(labels.ends) == list.size()
              : std::ssize(labels.values) == list.size() * width,
          "rows are alike");
  require(list.captions().empty() || std::ssize(list.captions()) == list.size(),
          "each row has a caption");
  std::vector<std::byte> row_labels(width * size_of(labels.dtype));
  for (std::int64_t row = 0; row < list.size(); ++row) {
    require(list.path(row).find('\\') == std::string::npos, "paths have slashes");
    labels.copy(row, row_labels);
  }
  if (!labels.classes.empty() && labels.dtype != DType::kFloat32) {
    for (const std::int64_t label : labels.values) {
      require(label >= 0 && label < std::ssize(labels.classes), "a label is a class's position");
    }
  }
  list.fingerprint();
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  const std::string plain = "file,label\na/1.jpg,cat\nb\\2.png,dog\n";
  std::string wide = "\xff\xfe";
  for (const char letter : plain) wide.append({letter, '\0'});
  const std::string json = R"({"file": "a.jpg", "label": [1, 0.5], "more": {"x": [[null]]}})"
                           "\n"
                           R"({"label": [true, "2"], "file": "\u00e9.jpg"})";
  const std::vector<std::string> lists = {
      plain,
      wide,
      "\ufeffTitle;\r\n\r\nFile;Label;id\r\n\"a;\"\"b.jpg\";0,5;\"x\r\ny\"\r\n./c.jpg;2;\r\n",
      "# note\nmy photo.jpg 3\n\"b c.JPG\"\t4.0\n",
      "id\t1\t1e-3\rid\t-2\tnan\r",
      "/r/a.jpg\n/r/s/b.jpg",
      "file,tags\na.jpg,cat\nb.jpg,dog|cat\nc.jpg,\"Dog, cat\"\nd.jpg,NA\n",
      "a.jpg;1 2\nb.jpg;3\n# c.jpg;4\n",
      "a.jpg\t['cat', \"d\\u00f6g\"]\nb.jpg\t[np.str_('\uff76\uff9e')]\nc.jpg\t[]\n",
      "file,title\na.jpg,a cat on a mat\nb.jpg,the dog in a bog\n",
      "code,kind\nx1,cat\nid,dog\n",
      "3 id.jpg cat\n",
      "audio,start,end\na.wav,1:02.5,-1\nb.mp4,,\"0:00:03,500\"\n",
      R"({"audio_filepath": "a.flac", "offset": 1.5, "duration": 2, "text": "a b"})",
      json};
  std::vector<std::string> seeds;
  for (char choice = 0; choice < kChoices; ++choice) {
    for (const std::string& list : lists) seeds.push_back(choice + list);
  }
  return seeds;
}

}  // namespace feedline::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  if (size == 0) return 0;
  using feedline::test::check;
  using feedline::test::kChoices;
  using feedline::test::kFirstForSounds;
  using feedline::test::pick_options;
  const bool has_sounds = data[0] % kChoices >= kFirstForSounds;
  check({reinterpret_cast<const char*>(data) + 1, size - 1}, pick_options(data[0]),
        has_sounds ? feedline::Kind::kAudio : feedline::Kind::kImage);
  return 0;
} catch (const feedline::ConfigError&) {
  return 0;
}
