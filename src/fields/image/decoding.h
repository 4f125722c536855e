// Opens an image's file, the right way up and at the right depth.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/memory_budget.h"
#include "feedline/detail/mutex.h"
#include "fields/processor.h"

namespace feedline {

/// Reads only the file's header.
StoredSize read_stored_size(Bytes file, DecodeMemory& memory);

/// Returns whether annotations were drawn on the upright image and not on the stored one. Returns
/// nothing if they fit both, or neither.
std::optional<bool> fit_upright(const Annotations& annotations, StoredSize image);

/// Throws DataError unless an image of this size is what its masks or its source expect.
void check_annotated_size(Size size, const Value& image, std::optional<Size> masks);

/// Times a decoder apart from the pass that it feeds row by row.
class MeteredReader final : public RowReader {
 public:
  explicit MeteredReader(RowReader& decoder) : decoder_(decoder) {}

  Size size() const override { return decoder_.size(); }
  int channels() const override { return decoder_.channels(); }
  bool try_shrink(int factor) override { return decoder_.try_shrink(factor); }
  void start(Rect region) override {
    const ScopedTimer timer(Activity::kDecode);
    decoder_.start(region);
  }
  void read_row(Planes<std::uint8_t> row) override {
    const ScopedTimer timer(Activity::kDecode);
    decoder_.read_row(row);
  }

 private:
  RowReader& decoder_;
};

/// Opens an image, encoded or not, in a workspace's scene, which may use it while this lives. If it
/// is wanted at more than 8 bits, it goes to the workspace's deep image, and the scene gets a
/// blank.
class OpenedImage {
 public:
  /// `decoded`, unless null, takes the file's place. For `needs_range`, see DeepImage. Throws
  /// DataError.
  OpenedImage(const Value& value, const DecodedImage* decoded, int channels, bool needs_range,
              const Annotations& annotations, const Decoding& decoding, Workspace& workspace);

 private:
  std::optional<MemoryClaim> claim_;
  std::unique_ptr<RowReader> decoder_;
  std::optional<MeteredReader> metered_;
  std::optional<MemoryReader> pixels_;
};

/// Guesses how many bits of a data set's 16-bit images are in use. It reads the examples only when
/// it is first asked, which most data sets never do. Thread-safe.
class WhiteGuesser {
 public:
  /// Calls its argument with each example.
  using Examples = std::function<void(const std::function<void(Sample&)>&)>;
  explicit WhiteGuesser(Examples examples) : examples_(std::move(examples)) {}

  /// Throws DataError if it is in doubt.
  NumberRange range_for(Bytes file);

 private:
  /// Returns nothing if no example has a 16-bit image.
  std::optional<Extremes> measure_examples();

  Examples examples_;
  Mutex mutex_;
  bool is_measured_ GUARDED_BY(mutex_) = false;
  std::optional<Extremes> extremes_ GUARDED_BY(mutex_);
};

}  // namespace feedline
