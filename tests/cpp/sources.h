// Sources for tests, written against the public interface as a user's would be.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <utility>

#include "feedline/feedline.h"
#include "synthetic/photo.h"

namespace feedline::test {

using synthetic::Image;
using ReadFunction = std::function<void(std::int64_t index, Sample& sample)>;
using ReadHook = std::function<void(std::int64_t index)>;

/// Sample 3 is called "row-3".
class FunctionSource : public Source {
 public:
  FunctionSource(std::int64_t size, Schema schema, ReadFunction read)
      : size_(size), schema_(std::move(schema)), read_(std::move(read)) {}

  std::int64_t size() const override { return size_; }
  Schema schema() const override { return schema_; }
  void read(std::int64_t index, Sample& sample) const override { read_(index, sample); }
  std::string name(std::int64_t index) const override { return "row-" + std::to_string(index); }

 private:
  std::int64_t size_;
  Schema schema_;
  ReadFunction read_;
};

/// Each sample's "label" is its index. `on_read` runs first, on the worker's thread.
FunctionSource numbers(std::int64_t size, ReadHook on_read = {});
/// As numbers(), with an "image" of noise whose size varies from 20 to 40 pixels a side.
FunctionSource pictures(std::int64_t size);
/// One sample, whose "image" has these pixels.
FunctionSource one_image(const Image& image);
/// One sample, whose "image" is this encoded file.
FunctionSource one_file(const std::string& bytes);

/// As a source on a server does, it tells a worker that the samples for which `is_slow` is true
/// would have to wait.
class SlowSource final : public NonBlockingSource {
 public:
  explicit SlowSource(
      AnySource inner,
      std::function<bool(std::int64_t)> is_slow = [](std::int64_t) { return true; })
      : inner_(std::move(inner)), is_slow_(std::move(is_slow)) {}

  std::int64_t size() const override { return inner_->size(); }
  Schema schema() const override { return inner_->schema(); }
  std::string name(std::int64_t index) const override { return inner_->name(index); }
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override {
    if (!context.may_wait() && is_slow_(index)) return ReadStatus::kWouldWait;
    return inner_->try_read(index, sample, context);
  }

 private:
  AnySource inner_;
  std::function<bool(std::int64_t)> is_slow_;  ///< Asked only for a worker's reads.
};

Image noise(Size size, int channels, std::uint64_t seed);

/// Random ops that give float32 images of 16x16.
std::vector<AnyOp> training_ops();

/// Lets tests wait for what the workers do, instead of sleeping.
class Counter {
 public:
  void add();
  int value();
  /// False if the count stays below `count` for so long that something must be stuck.
  bool reaches(int count);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int value_ = 0;
  bool gave_up_ = false;
};

}  // namespace feedline::test
