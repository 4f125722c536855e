#pragma once

#include <memory>
#include <optional>

#include "core/index_store.h"
#include "core/memory_budget.h"
#include "feedline/ops/decode.h"
#include "plan/decoded_image.h"
#include "plan/metered_reader.h"
#include "plan/workspace.h"

namespace feedline {

/// Opens a uint8 image, encoded or not, in a workspace's scene, which may use it while this lives.
class OpenedImage {
 public:
  /// `decoded`, unless null, takes the file's place. `annotated` is the size that the sample's
  /// masks have, if it has any. Throws DataError.
  OpenedImage(const Value& value, const DecodedImage* decoded, int channels,
              std::optional<Size> annotated, const DecodeOptions& options, IndexStore* indexes,
              Workspace& workspace);

 private:
  std::optional<MemoryClaim> claim_;
  std::unique_ptr<RowReader> decoder_;
  std::optional<MeteredReader> metered_;
  std::optional<MemoryReader> pixels_;
};

/// Throws DataError unless an image of this size is what its masks or its source expect.
void check_annotated_size(Size size, const Value& image, std::optional<Size> masks);

}  // namespace feedline
