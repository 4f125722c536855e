// A COCO file and its masks. Where it is cut into pieces must change nothing.
#include <algorithm>
#include <optional>

#include "core/text.h"
#include "feedline/error.h"
#include "fuzz/memory_bytes.h"
#include "sources/coco/coco_file.h"

namespace feedline::test {
namespace {

std::string draw(const Regions& regions, Regions::Region region) {
  constexpr Size kSize = {6, 8};
  constexpr int kPixels = kSize.height * kSize.width;
  try {
    const std::vector<Run> runs = regions.runs(region, kSize);
    for (const Run& run : runs) {
      require(0 <= run.begin && run.begin <= run.end && run.end <= kPixels,
              "runs lie in the image");
    }
    std::string plane(kPixels, '.');
    paint(runs, '#', kSize, plane.data());
    return plane;
  } catch (const DataError& error) {
    return error.cause();
  }
}

std::optional<std::string> contents(const ByteSource& bytes, std::size_t piece_bytes) {
  try {
    const CocoFile file = parse_coco(bytes, true, piece_bytes);
    std::string text;
    for (const CocoImage& image : file.images) {
      text += concat(image.id, to_text(image.size), image.file_name);
    }
    text += join(file.image_ids) + join(file.category_ids);
    for (const auto& [id, name] : file.categories) text += concat(id, name);
    for (const CocoAnnotation& each : file.annotations) {
      text += concat(each.image_id, each.category_id, join(each.box), each.is_crowd, each.has_box,
                     draw(file.regions, each.region));
    }
    return text;
  } catch (const DataError&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  const auto with = [](const char* segmentation) {
    return concat(R"({"info": {"a": [{}, []], "b": "\"]}\\"}, "annotations": [)",
                  R"({"image_id": 1, "category_id": "2", "bbox": [0, 1.5, "2", 3e0], "area": NaN,)",
                  R"("iscrowd": true, "x": -Infinity, "segmentation": )", segmentation, "}, ",
                  R"({"image_id": 2.0, "category_id": 3, "bbox": [1, 1, 2, 2], "iscrowd": 0}],)",
                  R"("images": [{"id": 1, "height": 6, "width": 8, "file_name": "a\\\u00e9.jpg"},)",
                  R"({"id": 2, "height": 1, "width": 1, "coco_url": "a/b/c.jpg"}],)",
                  R"("categories": [{"id": 2, "name": "ant"}, {"id": 3}]})");
  };
  return {with("[[1, 1, 6.5, -2, 99, 4, 2, 70.25], [0, 0, 3, 0, 3, 3]]"),
          with(R"({"size": [6, 8], "counts": [7, 3, 20, 18]})"),
          "\xEF\xBB\xBF" + with(R"([{"size": [6, 8], "counts": "73d0?"}])"),
          with("[1, 1, 5, 1, 5, 5]"),
          with("[[1.1, -9, 1.3, 99, 1.2, 4], [8, 6]]"),
          R"({"images": [{"id": "a", "file_name": "a"}, {"id": "07", "file_name": "b", "width": 0}],
              "categories": [{"id": "x"}, {"id": 18446744073709551615}], "annotations": [
              {"image_id": "a", "category_id": "x", "bbox": [], "segmentation": [[1, 2, 3, 4, 5, 2]]},
              {"image_id": 7, "category_id": "x",
               "segmentation": {"size": [6, 8], "counts": [7, 3, 20, 18]}}]})"};
}

}  // namespace feedline::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace test = feedline::test;
  const test::MemoryBytes bytes({reinterpret_cast<const char*>(data), size});
  test::require(test::contents(bytes, size + 1) == test::contents(bytes, 1 + size % 23),
                "the size of the pieces changes nothing");
  return 0;
}
