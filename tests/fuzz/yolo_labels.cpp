// Any bytes as a YOLO label file of each kind: a DataError, or objects that are safe to deliver.
#include "sources/labelling/yolo_labels.h"

#include <array>

#include "feedline/error.h"
#include "fuzz/target.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  return {"\ufeff0 0.5 0.5 0.25 1.0\r\n# a\n1.0\t.5 5e-1 -0.2 +0.1 7\n0 0.5 0.5 0.25 1\n",
          "1 0,5 0,5 0,1 0,1\r0,0.1,0.1,0.9,0.1,0.5,0.9\n1 0.5 -0.2 1.2 0.5 0.5 1 0 0.5",
          "0 0.5 0.5 0.2 0.2 0.1 0.1 2 9 9 0\n1 0.5 0.5 0.2 0.2\n",
          std::string("\xff\xfe"
                      "1\0 \0001\0 \0001\0 \0001\0 \0001\0",
                      20)};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using feedline::YoloLineFormat;
  using feedline::test::require;
  static constexpr std::array kLabels = {1, 0, YoloLineFormat::kNoSuchClass};
  for (YoloLineFormat format :
       {YoloLineFormat{.may_have_tracks = true}, YoloLineFormat{.needs_four_corners = true},
        YoloLineFormat{.keypoints = {2, 3}}, YoloLineFormat{.keypoints = {2, 2}}}) {
    format.labels = kLabels;
    format.keeps_points = true;
    try {
      const auto found = parse_yolo_labels({reinterpret_cast<const char*>(data), size}, format);
      for (const auto& [box, label, first, count, is_difficult] : found.objects) {
        require(label == 0 || label == 1, "a label is a class's");
        require(-1 <= box[0] && box[0] <= box[2] && box[2] <= 2 && -1 <= box[1] &&
                    box[1] <= box[3] && box[3] <= 2,
                "a box is in order, and near the image");
        require(first + count <= found.numbers.size(), "an object's numbers are there");
        const bool is_fixed = format.needs_four_corners || format.keypoints.points > 0;
        require(count == 0 || !is_fixed || count == (format.needs_four_corners ? 8 : 6),
                "an object has as many numbers as its field takes");
      }
    } catch (const feedline::DataError&) {
      continue;
    }
  }
  return 0;
}
