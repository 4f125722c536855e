#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "feedline/detail/mutex.h"
#include "pipeline/pipeline.h"

namespace feedline {

/// A copy of what a source gave for one sample, in no more memory than that takes.
class KeptSample {
 public:
  /// `images` is empty, or has for each field the pixels that take its file's place.
  KeptSample(Sample& sample, std::vector<std::optional<DecodedImage>> images);

  /// A decoded image's value is left without bytes: the pipeline must be given images() too.
  void restore(Sample& sample) const;
  DecodedImages images() const { return images_; }
  std::size_t bytes() const { return bytes_; }

 private:
  struct KeptValue {
    Value::Form form;
    DType dtype;
    Shape shape;
    std::optional<Size> expected_size;
    bool expects_upright;
    std::vector<std::byte> bytes;
  };

  std::vector<KeptValue> values_;
  std::vector<std::optional<DecodedImage>> images_;
  std::size_t bytes_ = 0;
};

struct CacheTotals {
  std::int64_t hits = 0;
  std::int64_t misses = 0;
  std::size_t bytes = 0;
  bool holds_pixels = false;
};

/// Samples in RAM, within a budget: decoded for as long as it looks as if all will fit so, and else
/// as they were read. Nothing is ever evicted. Each sample is wanted once an epoch, so any fixed
/// share of them gives that share of hits, where evicting the oldest would give nearly none.
/// Thread-safe.
class SampleCache {
 public:
  using Entry = std::shared_ptr<const KeptSample>;

  /// `pipeline` must outlive it.
  SampleCache(std::size_t budget_bytes, std::int64_t samples, const Pipeline& pipeline);

  bool contains(std::int64_t index) const;
  /// Null for a miss, which is counted by insert().
  Entry find(std::int64_t index);

  /// What to keep of a sample that has just been read; null if there is no room, if it was not
  /// read whole, or if any part of an image is damaged. It is a step of its own because the
  /// pipeline changes the sample, and only one that came through is worth keeping.
  Entry prepare(Sample& sample, Workspace& workspace);
  void insert(std::int64_t index, Entry entry);

  void clear();
  /// For when memory has run out: it frees all that it holds, and keeps nothing from then on.
  void give_way() noexcept;

  CacheTotals totals() const;

 private:
  using Entries = std::unordered_map<std::int64_t, Entry>;

  bool pixels_will_not_fit() const REQUIRES(mutex_);
  /// Returns the entries, to be freed outside the lock.
  Entries give_up_on_pixels() REQUIRES(mutex_);

  const std::int64_t samples_;
  const Pipeline& pipeline_;

  mutable Mutex mutex_;
  std::size_t budget_bytes_ GUARDED_BY(mutex_);
  Entries entries_ GUARDED_BY(mutex_);
  CacheTotals totals_ GUARDED_BY(mutex_);
  double squared_bytes_ GUARDED_BY(mutex_) = 0;  // Summed over the entries.
};

}  // namespace feedline
