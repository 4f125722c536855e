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

namespace feedline {

/// What becomes of an image that has another size than its XML file states.
enum class WrongSize : std::uint8_t {
  kError,   ///< It is a bad sample.
  kScale,   ///< It was resized after it was annotated, so the boxes are too.
  kIgnore,  ///< The boxes fit it as it is.
};
Spelling spelling(WrongSize);

struct VocOptions {
  /// A list in ImageSets, or a subfolder. Without one, all the XML files are samples.
  std::string split = {};
  /// From SegmentationObject, or else the objects' polygons. With semantic masks, the labels count
  /// from 1.
  Choice<CocoMasks> masks = CocoMasks::kNone;
  /// Labels are the positions of the objects' names in this list. By default it is the sorted names
  /// of all splits.
  std::vector<std::string> classes = {};
  /// Whether corners number pixels from 1, so that a box starts at xmin - 1. By default they do,
  /// but for CVAT's files and those with a corner that is 0 or has a fraction.
  std::optional<bool> one_based = {};
  Choice<WrongSize> wrong_size = WrongSize::kError;
  /// Marks difficult objects in `crowd`, and has no `difficult`, so that the fields are Coco's.
  bool difficult_as_crowd = false;
  /// An object with no mask and no polygon gets its box as its mask.
  bool box_masks = false;
  /// A faulty XML file is a ConfigError at once. Otherwise it makes a bad sample.
  bool strict = true;
  /// For addresses, as in RemoteOptions.
  std::filesystem::path cache_dir = {};
  std::optional<ByteSize> cache_limit = {};
  std::optional<double> timeout = {};
};

/// Images with a Pascal VOC XML file each, in the order of those files or of the split's list. The
/// fields are Coco's and `difficult`, and `image_id` is the sample's index. The XML files are read
/// once, at construction. Copies share what they held.
class Voc final : public NonBlockingSource {
 public:
  /// Both are folders, which may be addresses or lie in zip archives. If `annotations` is empty,
  /// `images` is the export's folder, and has both.
  explicit Voc(const std::filesystem::path& images, const std::filesystem::path& annotations = {},
               const VocOptions& options = {});

  std::int64_t size() const override;
  Schema schema() const override;
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override;
  SourceTraits traits() const override;
  void discard(std::int64_t index) const override;
  /// The image's path.
  std::string name(std::int64_t index) const override;
  std::vector<std::string> classes() const override;
  /// Covers the images' file names, and the boxes with their labels.
  std::uint64_t fingerprint() const override;

 private:
  struct Catalog;
  std::shared_ptr<const Catalog> catalog_;
};

}  // namespace feedline
