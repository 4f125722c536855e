#pragma once

#include <memory>
#include <optional>
#include <span>

#include "core/index_store.h"
#include "core/memory_budget.h"
#include "feedline/ops/decode.h"
#include "plan/decoded_image.h"
#include "plan/metered_reader.h"
#include "plan/workspace.h"

namespace feedline {

/// What a sample's masks and boxes say of its first image.
struct AnnotationsOf {
  bool has_any = false;  ///< A mask, or a box in any unit.
  std::optional<Size> mask_size = {};
  bool is_mask_turned = false;      ///< By its own EXIF orientation.
  std::span<const Box> boxes = {};  ///< If they are in pixels.

  /// Whether they were drawn on the upright image or on the stored one, if only one of those fits.
  std::optional<bool> fit_upright(Size stored, Orientation upright) const;
};

/// How a stage reads its images.
struct Decoding {
  DecodeOptions options = {};
  ImageReading reading = {};
  IndexStore* indexes = nullptr;  ///< Null to decode without seeking.
};

/// Opens an image, encoded or not, in a workspace's scene, which may use it while this lives. If it
/// is wanted at more than 8 bits, it goes to the workspace's deep image, and the scene gets a
/// blank.
class OpenedImage {
 public:
  /// `decoded`, unless null, takes the file's place. For `needs_range`, see DeepImage. Throws
  /// DataError.
  OpenedImage(const Value& value, const DecodedImage* decoded, int channels, bool needs_range,
              const AnnotationsOf& annotations, const Decoding& decoding, Workspace& workspace);

 private:
  std::optional<MemoryClaim> claim_;
  std::unique_ptr<RowReader> decoder_;
  std::optional<MeteredReader> metered_;
  std::optional<MemoryReader> pixels_;
};

/// Throws DataError unless an image of this size is what its masks or its source expect.
void check_annotated_size(Size size, const Value& image, std::optional<Size> masks);

}  // namespace feedline
