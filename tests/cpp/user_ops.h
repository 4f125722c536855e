// Ops of each kind, written against the public interface as a user's would be.
#pragma once

#include <functional>
#include <utility>

#include "feedline/op.h"

namespace feedline::test {

class FixedView final : public GeometricOp {
 public:
  explicit FixedView(const View& view) : view_(view) {}
  View view(Size /*input*/, Rng& /*rng*/) const override { return view_; }

 private:
  View view_;
};

class FixedConversion final : public ConvertOp {
 public:
  explicit FixedConversion(Conversion conversion) : conversion_(std::move(conversion)) {}
  Conversion conversion() const override { return conversion_; }

 private:
  Conversion conversion_;
};

template <typename Base, typename Argument>
class FunctionOp final : public Base {
 public:
  explicit FunctionOp(std::function<void(Argument, Rng&)> change) : change_(std::move(change)) {}
  void apply(Argument image, Rng& rng) const override { change_(image, rng); }

 private:
  std::function<void(Argument, Rng&)> change_;
};
using OnPixels = FunctionOp<PixelOp, Pixels>;
using OnValues = FunctionOp<ValueOp, const Tensor&>;

inline OnPixels invert() {
  return OnPixels([](Pixels pixels, Rng& /*rng*/) {
    const int count = pixels.size.height * pixels.size.width * pixels.channels;
    for (int at = 0; at < count; ++at) pixels.data[at] = 255 - pixels.data[at];
  });
}

}  // namespace feedline::test
