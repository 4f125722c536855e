// The ops of the YOLO recipes that combine several samples.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "feedline/combine_op.h"

namespace feedline {

struct MosaicOptions {
  double p = 1.0;
  std::optional<std::int64_t> until_epoch = {};  ///< The first epoch in which it is off.
  Fill fill = {114, 114, 114};
};

/// Fits the sample and three partners into `size` each, and lays them around a random point of an
/// image twice as high and wide. When it is off, the sample lies alone in the middle.
class Mosaic final : public CombineOp {
 public:
  explicit Mosaic(Size size, const MosaicOptions& options = {});

  int partners(std::int64_t epoch, Rng& rng) const override;
  void combine(Group& group, Rng& rng) const override;
  void check(const Schema& schema) const override;
  std::optional<Size> output_size(std::optional<Size> input) const override;
  Work work() const override { return Work::kResize; }
  std::string describe() const override;

 private:
  Size size_;
  MosaicOptions options_;
};

struct DetectionMixUpOptions {
  double p = 0.5;
  double alpha = 32.0;  ///< The sample's share is drawn from Beta(alpha, alpha).
  std::optional<std::int64_t> until_epoch = {};
};

/// Blends the image with a partner's, and keeps the objects of both.
class DetectionMixUp final : public CombineOp {
 public:
  explicit DetectionMixUp(const DetectionMixUpOptions& options = {});

  int partners(std::int64_t epoch, Rng& rng) const override;
  void combine(Group& group, Rng& rng) const override;
  void check(const Schema& schema) const override;
  std::optional<Size> output_size(std::optional<Size> input) const override { return input; }
  std::string describe() const override;

 private:
  DetectionMixUpOptions options_;
};

struct CopyPasteOptions {
  double p = 0.5;
  double share = 0.5;  ///< The chance that each of the partner's objects is taken.
  /// An object is left out if its box covers more than this share of one of the sample's.
  double max_overlap = 0.3;
  std::optional<std::int64_t> until_epoch = {};
};

/// Pastes some of a partner's objects, cut out by their instance masks, where they stood.
class CopyPaste final : public CombineOp {
 public:
  explicit CopyPaste(const CopyPasteOptions& options = {});

  int partners(std::int64_t epoch, Rng& rng) const override;
  void combine(Group& group, Rng& rng) const override;
  void check(const Schema& schema) const override;
  std::optional<Size> output_size(std::optional<Size> input) const override { return input; }
  std::string describe() const override;

 private:
  CopyPasteOptions options_;
};

}  // namespace feedline
