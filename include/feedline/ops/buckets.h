#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedline/op.h"
#include "feedline/sampler.h"

namespace feedline {

struct BucketsOptions {
  Choice<Interpolation> interpolation = Interpolation::kBilinear;
  bool antialias = true;
  bool random_crop = false;  ///< Otherwise the centre is kept.
};

/// Batches images by aspect ratio. Each goes to the size whose ratio is nearest its own, and is
/// resized to cover that size and cropped to it. Masks and boxes move with the image.
///
/// Making a loader reads every image's header, unless the cache folder has its size already. That
/// throws StorageError if the storage fails.
class Buckets final : public SceneOp, public BatchingOp {
 public:
  explicit Buckets(std::vector<Size> sizes, const BucketsOptions& options = {});

  /// The largest sizes of at most `area` pixels whose sides are multiples of `step`, and whose long
  /// side is at most `max_ratio` times the short one. They run from wide to tall.
  static Buckets for_area(std::int64_t area, int step = 64, double max_ratio = 4,
                          const BucketsOptions& options = {});

  const std::vector<Size>& sizes() const { return sizes_; }
  /// The position in sizes() of an image's bucket. Among equally near ratios, area decides.
  std::size_t nearest(Size image) const;

  void run(Scene& scene, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> input) const override;
  Work work() const override { return Work::kResize; }
  std::string describe() const override;

  std::shared_ptr<const Sampler> sampler(std::shared_ptr<const IndexSampler> order,
                                         const AnySource& source, const std::vector<AnyOp>& ops,
                                         const LoaderOptions& options) const override;

 private:
  std::vector<Size> sizes_;
  BucketsOptions options_;
};

}  // namespace feedline
