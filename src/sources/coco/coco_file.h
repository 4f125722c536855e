// What a COCO annotation file says.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>

#include "feedline/view.h"
#include "io/byte_source.h"
#include "sources/coco/regions.h"

namespace feedline {

struct CocoImage {
  std::int64_t id = 0;
  Size size = {};
  std::string file_name;
};

struct CocoAnnotation {
  std::int64_t image_id = 0;
  std::int64_t category_id = 0;
  std::array<float, 4> box = {};  ///< Left, top, right, bottom.
  Regions::Region region;
  bool is_crowd = false;
};

/// In the file's order. Deques, because a doubling vector would briefly hold everything twice.
struct CocoFile {
  std::deque<CocoImage> images;
  std::deque<CocoAnnotation> annotations;
  std::map<std::int64_t, std::string> categories;
  Regions regions;
};

/// Throws DataError, naming the entry at fault. Segmentations are passed over unless
/// `with_regions`. `piece_bytes` changes nothing but the speed.
CocoFile parse_coco(const ByteSource& file, bool with_regions, std::size_t piece_bytes = 1U << 18U);

}  // namespace feedline
