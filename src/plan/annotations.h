#pragma once

#include <cstddef>
#include <optional>

#include "feedline/sample.h"
#include "plan/opened_image.h"
#include "plan/output.h"
#include "plan/recipe.h"
#include "plan/workspace.h"

namespace feedline {

/// A schema's fields other than its images: those that follow the first image through the ops, and
/// those that are only copied. Immutable.
class Annotations {
 public:
  explicit Annotations(const Schema& schema);

  /// Whether the ops can change any of them.
  bool follow_image() const { return follow_image_; }
  bool have_boxes() const { return boxes_.has_value(); }

  /// What becomes of a field. `image` is absent if the schema has none.
  static Field output_field(Field field, const std::optional<ImageType>& image);

  /// Decodes the masks in place, and puts them and the boxes into the workspace's scene. Throws
  /// DataError if the masks disagree with each other, or if a field disagrees with the boxes.
  AnnotationsOf prepare(Sample& sample, const DecodeOptions& options, Workspace& workspace) const;
  const Value* boxes(Sample& sample) const { return boxes_ ? &sample[*boxes_] : nullptr; }

  /// Writes a field as `workspace.scene` has left it.
  static void write(const Field& field, const Value& value, Workspace& workspace, RowSink& sink,
                    std::size_t output);

 private:
  std::optional<std::size_t> boxes_;
  bool follow_image_ = false;
};

}  // namespace feedline
