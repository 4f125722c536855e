#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "feedline/sources/coco.h"
#include "sources/coco/coco_file.h"

namespace feedline {

class ZipOpener;

/// The label that each category of a COCO file has.
struct CocoLabels {
  std::map<std::int64_t, std::int64_t> by_id;  ///< It lacks those that `classes` does not name.
  std::vector<std::string> classes;            ///< As Coco::classes().
  bool are_ids = false;  ///< If so, annotations may also use ids that no category has.
};

/// Numbers the categories of the file at `place` as `options` say, and so that they agree with the
/// training set's file beside it. Throws DataError if they cannot.
CocoLabels label_categories(const CocoFile& file, const std::string& place, ZipOpener& zips,
                            const CocoOptions& options);

}  // namespace feedline
