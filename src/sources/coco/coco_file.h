// What a COCO annotation file says.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "feedline/view.h"
#include "io/byte_source.h"
#include "sources/coco/regions.h"

namespace feedline {

struct CocoImage {
  std::int64_t id = 0;
  Size size = {};  ///< Zero if the file does not state it.
  std::string file_name;
};

struct CocoAnnotation {
  std::int64_t image_id = 0;
  std::int64_t category_id = 0;
  std::array<float, 4> box = {};  ///< Left, top, right, bottom.
  Regions::Region region;
  bool is_crowd = false;
  bool has_box = false;  ///< Its own, or that of its segmentation.
  /// In a panoptic file, its segment's id. Else its place in CocoFile::poses, if those are read.
  std::uint32_t number = 0;
};

/// A caption, or the name of a panoptic annotation's picture.
struct CocoText {
  std::int64_t image_id = 0;
  std::string text;
};

/// What a category says beside its name.
struct CocoCategoryDetails {
  std::vector<std::string> keypoints;
  std::vector<std::array<std::int64_t, 2>> skeleton;  ///< As in the file.
  bool is_thing = true;
};

/// Where an annotation's keypoints lie in CocoFile::keypoints. Each is x, y and visibility.
struct CocoPose {
  std::size_t first = 0;
  std::size_t points = 0;
};

/// In the file's order. Deques, because a doubling vector would briefly hold everything twice.
struct CocoFile {
  std::deque<CocoImage> images;
  std::deque<CocoAnnotation> annotations;
  std::map<std::int64_t, std::string> categories;
  std::map<std::int64_t, CocoCategoryDetails> details;  ///< For each category.
  Regions regions;
  std::deque<CocoPose> poses;
  std::deque<std::array<float, 3>> keypoints;
  std::deque<CocoText> captions;
  std::deque<CocoText> segment_files;  ///< Empty unless the file is panoptic.
  /// Where some ids are names, all are replaced by positions in these lists: from 0 for images, and
  /// from 1 for categories.
  std::vector<std::string> image_ids;
  std::vector<std::string> category_ids;
};

/// The large parts of annotations, which are passed over unless they are asked for.
struct CocoParts {
  bool regions = false;
  bool keypoints = false;
};

/// Throws DataError, naming the entry at fault. `piece_bytes` changes nothing but the speed.
CocoFile parse_coco(const ByteSource& file, CocoParts parts, std::size_t piece_bytes = 1U << 18U);

/// As parse_coco(), with the categories alone. Of a large file it reads little, if they lie near
/// its start or its end.
CocoFile parse_coco_categories(const ByteSource& file);

}  // namespace feedline
