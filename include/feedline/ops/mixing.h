// Ops that usually follow Normalize. They run on the device that converts, with the same values.
#pragma once

#include <array>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include "feedline/op.h"

namespace feedline {

/// One number for all channels, one for each, or "random" for noise.
struct ErasingValue {
  ErasingValue(double all = 0) : ErasingValue(all, all, all) {}
  ErasingValue(double red, double green, double blue) : numbers({red, green, blue}) {}
  template <std::convertible_to<std::string_view> Text>
  ErasingValue(const Text& word) {
    expect_random(word);
  }

  std::optional<std::array<double, 3>> numbers;  ///< Absent for noise.

 private:
  static void expect_random(std::string_view word);
};

struct RandomErasingOptions {
  std::array<double, 2> scale = {0.02, 0.33};  ///< Bounds on the patch's share of the area.
  std::array<double, 2> ratio = {0.3, 3.3};    ///< Bounds on its height over its width.
  ErasingValue value = 0;                      ///< Levels before Normalize, and values after it.
};

/// With probability `p`, overwrites a random rectangle. Masks and boxes stay as they are.
class RandomErasing final : public EraseOp {
 public:
  explicit RandomErasing(double p = 0.5, const RandomErasingOptions& options = {});

  std::optional<Patch> patch(Size image, Rng& rng) const override;
  std::string describe() const override;

 private:
  std::optional<Rect> draw_area(Size image, Rng& rng) const;

  double p_;
  RandomErasingOptions options_;
};

struct MixOptions {
  double alpha = 1.0;  ///< A row's own share is drawn from Beta(alpha, alpha).
  /// Needed unless each label is already a vector, with a share for each class.
  std::optional<int> num_classes = {};
  std::string labels_getter = "label";  ///< The name of the field that holds the labels.
};

namespace detail {

/// What MixUp and CutMix share.
class BetaMix : public MixOp {
 public:
  int classes() const final { return options_.num_classes.value_or(0); }
  std::string label_field() const final { return options_.labels_getter; }
  std::string describe() const final;

 protected:
  BetaMix(const char* name, MixOptions options);

  double draw_share(Rng& rng) const { return rng.beta(options_.alpha, options_.alpha); }

 private:
  const char* name_;
  MixOptions options_;
};

}  // namespace detail

/// Blends each image and label with the one before it in the batch. It must follow Normalize.
class MixUp final : public detail::BetaMix {
 public:
  explicit MixUp(const MixOptions& options = {}) : BetaMix("MixUp", options) {}

  Mix mix(Size image, Rng& rng) const override;
};

/// Pastes a box from the image before it into each image, and blends their labels by area.
class CutMix final : public detail::BetaMix {
 public:
  explicit CutMix(const MixOptions& options = {}) : BetaMix("CutMix", options) {}

  Mix mix(Size image, Rng& rng) const override;
  bool blends() const override { return false; }
};

}  // namespace feedline
