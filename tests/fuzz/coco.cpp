// A COCO file and its masks. Where it is cut into pieces must change nothing.
#include <algorithm>
#include <optional>

#include "core/text.h"
#include "feedline/error.h"
#include "fuzz/memory_bytes.h"
#include "sources/coco/coco_file.h"
#include "sources/coco/poses.h"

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

std::string poses_of(const CocoFile& file) {
  const PoseLayout layout(file);
  const std::vector<int>& table = layout.flip_idx;
  require(table.empty() || table.size() == layout.names.size(), "a table has every point");
  for (int point = 0; point < std::ssize(table); ++point) {
    require(table.at(table[point]) == point, "a table swaps points in pairs");
  }
  std::string text = join(layout.names) + join(table);
  for (const auto& [from, to] : layout.skeleton)
    text += layout.names.at(from) + layout.names.at(to);
  std::vector<float> points(3 * layout.names.size());
  for (const CocoAnnotation& each : file.annotations) {
    if (!layout.fits(file, each)) continue;
    layout.write(file, each, points);
    text += join(points);
  }
  return text;
}

std::optional<std::string> contents(const ByteSource& bytes, std::size_t piece_bytes) {
  try {
    const CocoFile file = parse_coco(bytes, {.regions = true, .keypoints = true}, piece_bytes);
    std::string text;
    for (const CocoImage& image : file.images) {
      text += concat(image.id, to_text(image.size), image.file_name);
    }
    text += join(file.image_ids) + join(file.category_ids);
    for (const auto& [id, name] : file.categories) text += concat(id, name);
    for (const CocoAnnotation& each : file.annotations) {
      text += concat(each.image_id, each.category_id, join(each.box), each.is_crowd, each.has_box,
                     draw(file.regions, each.region), each.number);
    }
    for (const CocoText& each : file.captions) text += concat(each.image_id, each.text);
    for (const CocoText& each : file.segment_files) text += concat(each.image_id, each.text);
    return file.segment_files.empty() && !file.keypoints.empty() ? text + poses_of(file) : text;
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
          R"({"images": [{"id": 1, "file_name": "a"}], "annotations": [
              {"image_id": 1, "category_id": 1, "keypoints": [1, 2, 2, null, NaN, 0, 3.5, "4", 1]},
              {"image_id": 1, "category_id": 2, "bbox": [1, 1, 2, 2], "keypoints": [[1, 2, 1]]}],
              "categories": [{"id": 2, "keypoints": ["nose"], "skeleton": [[0, 0], 7]},
              {"id": 1, "keypoints": ["nose", "left_eye", "RightEye"], "skeleton": [[1, 3]]},
              {"id": 3, "keypoints": ["l_ear", "r_ear", "right_eye", "lefteye"]}]})",
          R"({"images": [{"id": "a", "file_name": "a"}], "annotations": [
              {"image_id": "a", "caption": "one\n"}, {"image_id": 2, "caption": ""}]})",
          R"({"images": [{"id": 1, "file_name": "a"}], "categories": [{"id": 1, "isthing": 0}],
              "annotations": [{"image_id": 1, "file_name": "a.png", "segments_info": [
              {"id": 70000, "category_id": 1, "bbox": [1, 1, 2, 2], "iscrowd": 0}]}]})",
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
