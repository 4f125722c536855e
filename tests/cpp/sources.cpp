#include "cpp/sources.h"

#include <algorithm>
#include <chrono>

namespace feedline::test {
namespace {

void set_pixels(Value& value, const Image& image) {
  const Shape shape = {image.size.height, image.size.width, image.channels};
  std::copy(image.pixels.begin(), image.pixels.end(), value.allocate<std::uint8_t>(shape).begin());
}

}  // namespace

FunctionSource numbers(std::int64_t size, ReadHook on_read) {
  const auto read = [on_read = std::move(on_read)](std::int64_t index, Sample& sample) {
    if (on_read) on_read(index);
    sample["label"].set(index);
  };
  return {size, {Field::label("label")}, read};
}

FunctionSource pictures(std::int64_t size) {
  const auto read = [](std::int64_t index, Sample& sample) {
    set_pixels(sample["image"], noise(Size(20 + index * 5 % 21, 20 + index * 8 % 21), 3, index));
    sample["label"].set(index);
  };
  return {size, {Field::image("image"), Field::label("label")}, read};
}

FunctionSource one_image(const Image& image) {
  return {1,
          {Field::image("image", {kVarying, kVarying, image.channels})},
          [image](std::int64_t /*index*/, Sample& sample) { set_pixels(sample[0], image); }};
}

FunctionSource one_file(const std::string& bytes) {
  const auto read = [bytes](std::int64_t /*index*/, Sample& sample) { sample[0].set_bytes(bytes); };
  return {1, {Field::image("image")}, read};
}

Image noise(Size size, int channels, std::uint64_t seed) {
  Image image = {size, channels, {}};
  image.pixels.resize(static_cast<std::size_t>(size.height) * size.width * channels);
  Rng rng(seed);
  for (std::uint8_t& level : image.pixels) level = static_cast<std::uint8_t>(rng.bits());
  return image;
}

std::vector<AnyOp> training_ops() {
  return {RandomResizedCrop(16), RandomHorizontalFlip(), Normalize({0.5, 0.4, 0.3}, {0.25})};
}

void Counter::add() {
  const std::lock_guard lock(mutex_);
  ++value_;
  changed_.notify_all();
}

int Counter::value() {
  const std::lock_guard lock(mutex_);
  return value_;
}

bool Counter::reaches(int count) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::minutes(1), [&] { return gave_up_ || value_ >= count; });
  gave_up_ = gave_up_ || value_ < count;  // So that a failing test waits only once.
  return !gave_up_;
}

}  // namespace feedline::test
