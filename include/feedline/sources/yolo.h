#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedline/byte_size.h"
#include "feedline/choice.h"
#include "feedline/source.h"
#include "feedline/sources/coco.h"
#include "feedline/sources/per_object.h"

namespace feedline {

struct YoloOptions {
  /// "val", "valid" and "validation" are the same. A data set without splits is all "train".
  std::string split = "train";
  /// Of the polygons. With semantic masks, the labels count from 1.
  Choice<CocoMasks> masks = CocoMasks::kNone;
  /// Adds `keypoints`. By default it does if the data set has a kpt_shape.
  std::optional<bool> keypoints = {};
  /// Adds `oriented_boxes`. Otherwise a line with four corners is a polygon like any other.
  bool oriented_boxes = false;
  /// Labels are the positions of the classes' names in this list. If the data set names no classes,
  /// these are their names.
  std::vector<std::string> classes = {};
  /// Where the paths of the data.yaml start, in place of its `path`.
  std::filesystem::path root = {};
  /// The number of points, and of numbers for each, in place of the data.yaml's.
  std::vector<int> kpt_shape = {};
  /// An object with no polygon gets its box as its mask.
  bool box_masks = false;
  /// Whether the labels were drawn on the picture as its EXIF orientation turns it.
  bool upright = true;
  /// A faulty label file is a ConfigError at once. Otherwise it makes a bad sample.
  bool strict = true;
  /// For addresses, as in RemoteOptions.
  std::filesystem::path cache_dir = {};
  std::optional<ByteSize> cache_limit = {};
  std::optional<double> timeout = {};
};

/// Images with a YOLO label file each, in the order of their folders or lists. The fields are
/// Coco's, and `image_id` is the sample's index. An image with no label file has no objects. The
/// labels are read once, at construction. Copies share them.
class Yolo final : public NonBlockingSource, public ObjectLister {
 public:
  /// `data` is a data.yaml, an obj.data, a list of images or the export's folder. It may be an
  /// address, or a zip archive, or lie in one.
  explicit Yolo(const std::filesystem::path& data, const YoloOptions& options = {});

  std::int64_t size() const override;
  Schema schema() const override;
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override;
  SourceTraits traits() const override;
  void discard(std::int64_t index) const override;
  /// The image's path.
  std::string name(std::int64_t index) const override;
  /// By label, with "N/A" for those that no class has.
  std::vector<std::string> classes() const override;
  /// Covers the images' file names, and the boxes with their labels.
  std::uint64_t fingerprint() const override;
  std::vector<ObjectSummary> objects(std::int64_t index) const override;

 private:
  struct Catalog;
  std::shared_ptr<const Catalog> catalog_;
};

}  // namespace feedline
