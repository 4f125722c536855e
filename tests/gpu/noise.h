#pragma once

#include <feedline/feedline.h>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <vector>

namespace feedline::test {

/// Images of noise, all different and quick to make, each labelled with its index.
class Noise final : public Source {
 public:
  explicit Noise(std::int64_t count, Size size = 32, int channels = 3)
      : count_(count), shape_{size.height, size.width, channels} {}

  std::int64_t size() const override { return count_; }
  Schema schema() const override { return {Field::image("image", shape_), Field::label("label")}; }

  void read(std::int64_t index, Sample& sample) const override {
    auto state = static_cast<std::uint64_t>(index);
    for (std::uint8_t& level : sample["image"].allocate<std::uint8_t>(shape_)) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      level = static_cast<std::uint8_t>(state >> 56U);
    }
    sample["label"].set(index);
  }

 private:
  std::int64_t count_;
  Shape shape_;
};

inline std::vector<AnyOp> normalized(DType dtype = DType::kFloat32, int channels = 3) {
  if (dtype == DType::kUInt8) return {};
  if (channels == 1) return {Normalize({0.449}, {0.226}, dtype)};
  return {Normalize({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}, dtype)};
}

inline Batch take(Epoch& epoch) {
  std::optional<Batch> batch = epoch.next();
  if (!batch) throw std::length_error("the epoch ended early");
  return *batch;
}

}  // namespace feedline::test
