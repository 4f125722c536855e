// What the ops in namespace albumentations share. Their names, arguments, defaults and
// distributions are those of Albumentations 2.0, and each runs with probability `p`.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "feedline/op.h"

namespace feedline {

namespace detail {

/// Draws against `p` and describes itself.
class AlbumentationsOp : public SceneOp {
 public:
  void run(Scene& scene, Rng& rng) const final;
  std::optional<Size> output_size(std::optional<Size> input) const final;
  std::string describe() const final;

 protected:
  AlbumentationsOp(const char* name, double p);
  const char* name() const { return name_; }

 private:
  virtual void change(Scene& scene, Rng& rng) const = 0;
  /// The size after change(), if it is known ahead.
  virtual std::optional<Size> changed_size(std::optional<Size> input) const { return input; }
  /// The arguments before `p`, as Python would take them.
  virtual std::string arguments() const { return {}; }

  const char* name_;
  double p_;
};

}  // namespace detail

namespace albumentations {

/// The bounds of a uniform draw. A single number is how far it may go either way from 0.
struct Limit {
  constexpr Limit(double either_way)
      : bounds{either_way < 0 ? either_way : 0 - either_way,
               either_way < 0 ? -either_way : either_way} {}
  constexpr Limit(double low, double high) : bounds{low, high} {}

  std::array<double, 2> bounds;
};

/// A grey level or a colour. Unlike a Fill, it says nothing of masks.
struct FillColor {
  constexpr FillColor(int level = 0) : levels{level, level, level} {}
  constexpr FillColor(int red, int green, int blue) : levels{red, green, blue} {}

  std::array<int, 3> levels;
};

}  // namespace albumentations
}  // namespace feedline
