#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedline/byte_size.h"
#include "feedline/choice.h"
#include "feedline/source.h"
#include "feedline/sources/per_object.h"

namespace feedline {

enum class CocoMasks : std::uint8_t {
  kNone,
  kInstance,  ///< Adds `masks`: uint8, with a plane of 0 and 1 for each box.
  /// Adds `mask`: int64, with the label of the last annotation that covers each pixel, or 0.
  kSemantic,
};
Spelling spelling(CocoMasks);

struct CocoOptions {
  Choice<CocoMasks> masks = CocoMasks::kNone;
  /// Labels are positions in categories(), and not ids. They count from 0, or from 1 with semantic
  /// masks.
  bool dense_labels = false;
  /// Labels are the positions of the categories' names in this list, such as the training set's
  /// classes(). An annotation of any other category is refused. By default, a file such as val.json
  /// takes those of the train.json beside it, if the two number their categories differently.
  std::vector<std::string> classes = {};
  /// Leave out the annotations that cannot be delivered, instead of refusing them: those of images
  /// that are not listed, those with no box and no shape, and with masks those with no shape.
  bool skip_incomplete = false;
  /// An annotation with no segmentation gets its box as its mask.
  bool box_masks = false;
  /// For addresses, as in RemoteOptions.
  std::filesystem::path cache_dir = {};
  std::optional<ByteSize> cache_limit = {};
  std::optional<double> timeout = {};
  /// Adds `keypoints`: float32 (boxes, points, 3), with a flip_idx if the points' names give one.
  bool keypoints = false;
  /// The folder of a panoptic file's pictures. By default, the file's path without ".json".
  std::filesystem::path segments = {};
  /// A file of captions gives a sample for each image, with a line for each caption, and not a
  /// sample for each caption.
  bool join_captions = false;
};

/// Images with annotations in COCO's JSON format, in the order of their ids. The fields are
/// `image`, `boxes`, `labels` and `crowd` (one for each box), `image_id`, `original_size` (height,
/// width) and `transform`. The file is read once, at construction. Copies share what it held.
///
/// A panoptic file has a box for each segment, and adds `thing`. A file of captions has `caption`
/// in place of the boxes and their fields.
class Coco final : public NonBlockingSource, public ObjectLister {
 public:
  /// Either may be an address.
  Coco(const std::filesystem::path& images, const std::filesystem::path& annotations,
       const CocoOptions& options = {});

  /// The name of each category id.
  const std::map<std::int64_t, std::string>& categories() const;
  /// The label of each category id. It lacks those that the given classes do not name.
  const std::map<std::int64_t, std::int64_t>& category_labels() const;
  /// If the file has ids that are not integers, all of its images' ids, sorted as text. The field
  /// `image_id` is then a position here. Otherwise there are none.
  const std::vector<std::string>& image_ids() const;
  /// Likewise for the categories, whose ids then count from 1.
  const std::vector<std::string>& category_ids() const;
  /// With `keypoints`: those of all the categories, each name once.
  const std::vector<std::string>& keypoint_names() const;
  /// The pairs of those that a drawing joins, counted from 0.
  const std::vector<std::array<int, 2>>& skeleton() const;

  std::vector<ObjectSummary> objects(std::int64_t index) const override;

  std::int64_t size() const override;
  Schema schema() const override;
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override;
  SourceTraits traits() const override;
  void discard(std::int64_t index) const override;
  /// The image's path.
  std::string name(std::int64_t index) const override;
  /// By label, with "N/A" for those that no category has. None if an id is negative or huge.
  std::vector<std::string> classes() const override;
  /// Covers the images' names and ids, the boxes with their categories, and any captions.
  std::uint64_t fingerprint() const override;

 private:
  struct Catalog;
  std::shared_ptr<const Catalog> catalog_;
};

}  // namespace feedline
