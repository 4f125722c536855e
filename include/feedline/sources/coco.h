#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "feedline/choice.h"
#include "feedline/source.h"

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
};

/// Images with annotations in COCO's JSON format, in the order of their ids. The fields are
/// `image`, `boxes`, `labels` and `crowd` (one for each box), `image_id`, `original_size` (height,
/// width) and `transform`. The file is read once, at construction. Copies share what it held.
class Coco final : public Source {
 public:
  Coco(const std::filesystem::path& images, const std::filesystem::path& annotations,
       const CocoOptions& options = {});

  /// The name of each category id.
  const std::map<std::int64_t, std::string>& categories() const;

  std::int64_t size() const override;
  Schema schema() const override;
  void read(std::int64_t index, Sample& sample) const override;
  void discard(std::int64_t index) const override;
  /// The image's path.
  std::string name(std::int64_t index) const override;
  /// By label, with "N/A" for those that no category has. None if an id is negative or huge.
  std::vector<std::string> classes() const override;
  /// Covers the images' names and ids, and the boxes with their categories.
  std::uint64_t fingerprint() const override;

 private:
  struct Catalog;
  std::shared_ptr<const Catalog> catalog_;
};

}  // namespace feedline
