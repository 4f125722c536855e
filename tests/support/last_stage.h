// Checks that GPUs deliver the CPU's batches, byte for byte, whatever the last stage has to do.
// They run on the stand-in for CUDA and on real GPUs.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "feedline/error.h"
#include "feedline/loader.h"
#include "feedline/ops/compose.h"
#include "feedline/ops/geometry.h"
#include "feedline/ops/mixing.h"
#include "feedline/ops/normalize.h"
#include "feedline/ops/padding.h"
#include "feedline/ops/random_resize.h"
#include "feedline/ops/views.h"

namespace feedline::test {

/// Images of noise, labelled with their index. With `objects`, each also has that many boxes and
/// masks, and a mask of classes.
class Scenes final : public Source {
 public:
  Scenes(std::int64_t count, Size size, int channels = 3, std::vector<int> objects = {})
      : count_(count), shape_{size.height, size.width, channels}, objects_(std::move(objects)) {}

  std::int64_t size() const override { return count_; }

  Schema schema() const override {
    Schema fields = {Field::image("image", {kVarying, kVarying, shape_[2]}), Field::label("label")};
    if (objects_.empty()) return fields;
    fields.push_back(Field::boxes("boxes"));
    fields.push_back(
        Field::mask("masks", DType::kUInt8, {kVarying, kVarying, kVarying}).tied_to_boxes());
    fields.push_back(Field::mask("classes", DType::kInt16));
    return fields;
  }

  void read(std::int64_t index, Sample& sample) const override {
    Rng rng(index);
    const auto fill = [&](auto values) {
      for (auto& value : values) value = static_cast<std::uint8_t>(rng.bits());
    };
    fill(sample["image"].allocate<std::uint8_t>(shape_));
    sample["label"].set(index);
    if (objects_.empty()) return;
    const int objects = objects_[index % objects_.size()];
    const auto corners = sample["boxes"].allocate<float>({objects, 4});
    fill(corners);
    for (std::size_t at = 0; at < corners.size(); ++at) {
      if (at % 4 >= 2) corners[at] += corners[at - 2];
    }
    fill(sample["masks"].allocate<std::uint8_t>({objects, shape_[0], shape_[1]}));
    fill(sample["classes"].allocate<std::uint8_t>({shape_[0], shape_[1]}));
  }

 private:
  std::int64_t count_;
  Shape shape_;
  std::vector<int> objects_;
};

inline void expect_parts_of(const Batch& whole, const Batch& split) {
  for (const std::string& name : whole.names()) {
    SCOPED_TRACE(name);
    const Tensor& expected = whole[name];
    std::string joined;
    for (const Batch& part : split.parts()) {
      ASSERT_TRUE(part[name].device().is_cuda());
      const Tensor copy = part[name].to_host();
      Shape shape = expected.shape();
      shape[0] = part.size();
      ASSERT_EQ(copy.shape(), shape);
      ASSERT_EQ(copy.dtype(), expected.dtype());
      ASSERT_EQ(copy.strides(), expected.strides());
      joined.append(static_cast<const char*>(copy.raw_data()), copy.bytes());
    }
    ASSERT_EQ(joined.size(), expected.bytes());
    EXPECT_EQ(std::memcmp(joined.data(), expected.raw_data(), joined.size()), 0);
  }
}

inline void expect_the_cpus_batches(const DeviceChoice& gpus, const AnySource& source,
                                    const std::vector<AnyOp>& ops, LoaderOptions options) {
  options.world_size = 1;
  options.threads = 2;
  Loader on_cpu(source, ops, options);
  options.device = gpus;
  Loader on_gpus(source, ops, options);
  Epoch epoch = on_gpus.epoch();
  for (const Batch& expected : on_cpu.epoch()) expect_parts_of(expected, epoch.next().value());
}

inline AnyOp normalize_to(DType dtype, int channels = 3) {
  if (channels == 1) return Normalize({0.45}, {0.25}, dtype);
  return Normalize({0.5, 0.4, 0.3}, {0.2, 0.3, 0.4}, dtype);
}

/// Some images get no patch, and some two that overlap. Batches are blended, cut or left alone.
inline std::vector<AnyOp> erase_and_mix(const AnyOp& first, int classes) {
  const MixOptions mixing = {.num_classes = classes};
  return {first, RandomErasing(0.7, {.scale = {0.2, 0.6}, .value = "random"}),
          RandomErasing(0.5, {.value = {0.1, -7, 1e-6}}),
          RandomApply({RandomChoice({MixUp(mixing), CutMix(mixing)})}, 0.8)};
}

/// The last batch has one row, which is its own partner, and leaves other GPUs without any.
inline void check_every_type_layout_and_size(const DeviceChoice& gpus) {
  constexpr int kCount = 17;
  std::uint64_t seed = 0;
  // Aligned or not, and within one of the kernel's tiles or over several.
  for (const Size size : {Size(1, 1), Size(8, 6), Size(7, 9), Size(64, 66), Size(67, 63)}) {
    for (const DType dtype : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
      for (const Layout layout : {Layout::kNCHW, Layout::kNHWC, Layout::kChannelsLast}) {
        for (const int channels : {1, 3}) {
          SCOPED_TRACE(testing::Message()
                       << size.height << 'x' << size.width << 'x' << channels << ' '
                       << Choice(dtype).name() << ' ' << Choice(layout).name());
          expect_the_cpus_batches(gpus, Scenes(kCount, size, channels),
                                  erase_and_mix(normalize_to(dtype, channels), kCount),
                                  {.batch_size = 4, .seed = ++seed, .layout = layout});
        }
      }
    }
  }
}

inline void check_views(const DeviceChoice& gpus) {
  constexpr int kCount = 41;
  const Views views = {{"large", 2, {RandomResizedCrop(16)}}, {"small", 3, {RandomCrop({7, 5})}}};
  std::vector<AnyOp> ops = erase_and_mix(normalize_to(DType::kBFloat16), kCount);
  ops.insert(ops.begin(), views);
  for (const Layout layout : {Layout::kNCHW, Layout::kNHWC, Layout::kChannelsLast}) {
    SCOPED_TRACE(Choice(layout).name());
    expect_the_cpus_batches(gpus, Scenes(kCount, 20), ops,
                            {.batch_size = 5, .seed = 0, .layout = layout});
    expect_the_cpus_batches(gpus, Scenes(6, 20), {views},
                            {.batch_size = 5, .seed = 0, .layout = layout});
  }
}

/// Without Normalize, or with a user's op after it, no kernel runs and the host mixes.
inline void check_mixing_on_the_host(const DeviceChoice& gpus) {
  constexpr int kCount = 21;
  const Scenes source(kCount, {40, 33});
  expect_the_cpus_batches(gpus, source,
                          {RandomErasing(1, {.value = "random"}), CutMix({.num_classes = kCount})},
                          {.batch_size = 4, .seed = 0});
  std::vector<AnyOp> ops = erase_and_mix(normalize_to(DType::kFloat32), kCount);
  ops.insert(ops.begin() + 2, [](const Tensor& image, Rng&) { *image.data<float>() = 9; });
  expect_the_cpus_batches(gpus, source, ops, {.batch_size = 4, .seed = 0});
}

/// One batch has no object at all, and one has masks large enough to be padded by all workers.
inline void check_masks_and_boxes(const DeviceChoice& gpus) {
  const Scenes source(14, {64, 50}, 3, {2, 0, 1, 0, 0, 0, 0, 150, 3});
  expect_the_cpus_batches(gpus, source, {}, {.batch_size = 3, .seed = 0});
  expect_the_cpus_batches(gpus, source, {Resize(Size(60, 60)), normalize_to(DType::kFloat16)},
                          {.batch_size = 3, .seed = 0});
}

inline void check_padding_to_largest(const DeviceChoice& gpus) {
  const AnyOp resize = RandomShortestSize({7, 16, 33, 150});
  const AnyOp normalize = normalize_to(DType::kFloat16);
  const AnyOp colored = PadToLargest({.multiple = 1, .fill = Fill(9, 8, 7).with_mask(-1)});
  const AnyOp plain = PadToLargest({.multiple = 16});
  const AnyOp erase = RandomErasing(1, {.value = "random"});
  const AnyOp views = Views({{"views", 2, {}}});
  for (const Layout layout : {Layout::kNCHW, Layout::kNHWC, Layout::kChannelsLast}) {
    SCOPED_TRACE(Choice(layout).name());
    const LoaderOptions options = {.batch_size = 4, .seed = 0, .layout = layout};
    const Scenes source(17, {20, 30}, 3, {2, 0, 1});
    expect_the_cpus_batches(gpus, source, {resize, colored}, options);
    expect_the_cpus_batches(gpus, source, {resize, colored, normalize}, options);
    expect_the_cpus_batches(gpus, source, {resize, normalize, plain}, options);
    expect_the_cpus_batches(gpus, source, {resize, normalize, erase, plain}, options);
    expect_the_cpus_batches(gpus, Scenes(9, 20), {resize, views, normalize, plain}, options);
  }
}

/// A label is found to be out of range only after its image has drawn its patches.
inline void check_replaced_rows(const DeviceChoice& gpus) {
  int warnings = 0;
  const WarningHandler before = set_warning_handler([&](const std::string&) { ++warnings; });
  expect_the_cpus_batches(gpus, Scenes(40, 16), erase_and_mix(normalize_to(DType::kFloat32), 31),
                          {.batch_size = 8, .shuffle = true, .seed = 0, .on_error = "replace"});
  set_warning_handler(before);
  EXPECT_GT(warnings, 0);
}

}  // namespace feedline::test
