#pragma once

#include <memory>
#include <optional>

#include "core/index_store.h"
#include "core/memory_budget.h"
#include "feedline/ops/decode.h"
#include "plan/workspace.h"

namespace feedline {

/// Tells a decoder's time from that of the pass that it feeds, row by row.
class MeteredReader final : public RowReader {
 public:
  explicit MeteredReader(RowReader& decoder) : decoder_(decoder) {}

  Size size() const override { return decoder_.size(); }
  int channels() const override { return decoder_.channels(); }
  bool try_shrink(int factor) override { return decoder_.try_shrink(factor); }
  void start(Rect region) override {
    const Charge charge(Activity::kDecode);
    decoder_.start(region);
  }
  void read_row(Planes<std::uint8_t> row) override {
    const Charge charge(Activity::kDecode);
    decoder_.read_row(row);
  }

 private:
  RowReader& decoder_;
};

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
