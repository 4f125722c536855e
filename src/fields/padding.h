#pragma once

#include <optional>
#include <string>
#include <vector>

#include "feedline/ops/padding.h"
#include "fields/column.h"
#include "scene/op_node.h"

namespace feedline {

/// What a PadToLargest asks of a batch's images and masks. It is always done last, to the finished
/// rows. If the op comes before the conversion, its fill is converted too.
class BatchPadding {
 public:
  /// Takes the op out of `ops`, if it is the last or only the conversion follows it.
  static std::optional<BatchPadding> take_from(std::vector<OpNode>& ops);

  bool precedes_conversion() const { return precedes_conversion_; }

  /// `conversion` gives the delivered values, and `host` is what the host writes. These two throw
  /// ConfigError if the fill does not suit the field.
  PicturePadding for_images(int channels, const LevelMap& conversion, const Finish& host) const;
  PicturePadding for_masks(const Field& field) const;

  std::string describe() const { return op_.describe(); }

 private:
  BatchPadding(PadToLargest op, bool precedes_conversion)
      : op_(std::move(op)), precedes_conversion_(precedes_conversion) {}

  PadToLargest op_;
  bool precedes_conversion_;
};

}  // namespace feedline
