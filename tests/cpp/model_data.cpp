#include "cpp/model_data.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <memory>
#include <thread>

#include "core/text.h"

namespace feedline::test {
namespace {

/// Small buffers are cut from slabs, and would take too many batches to be used again.
constexpr std::int64_t kBallastBytes = 16 << 10;

FunctionSource labelled_noise(std::int64_t size, ReadHook on_read = {}) {
  const auto read = [on_read = std::move(on_read)](std::int64_t index, Sample& sample) {
    if (on_read) on_read(index);
    sample["label"].set(index);
    const Image image = noise(Size(4, 4), 3, index);
    std::copy(image.pixels.begin(), image.pixels.end(),
              sample["image"].allocate<std::uint8_t>({4, 4, 3}).begin());
    std::memset(sample["ballast"].allocate<std::uint8_t>({kBallastBytes}).data(),
                static_cast<int>(index), kBallastBytes);
  };
  return {size,
          {Field::label("label"), Field::image("image", {4, 4, 3}),
           Field::array("ballast", DType::kUInt8, {kBallastBytes})},
          read};
}

}  // namespace

ModelData::ModelData(Rng& rng)
    : size_(rng.integer(1, rng.chance(0.2) ? 4 : 40)),
      is_slow_(rng.chance(0.4)),
      has_outages_(rng.chance(0.2)) {
  order_.shuffle = std::array{"none", "global", "blocks"}[rng.integer(0, 2)];
  order_.seed = rng.bits();
  const bool is_weighted = rng.chance(0.15);
  const double share_of_bad = rng.chance(0.5) ? rng.uniform(0, 0.25) : 0;
  for (std::int64_t index = 0; index < size_; ++index) {
    if (is_weighted) order_.weights.push_back(rng.uniform(1, 3));
    if (index > 0 && rng.chance(share_of_bad)) bad_.insert(index);
  }
}

std::string ModelData::describe() const {
  return concat(size_, " samples, of which ", testing::PrintToString(bad_), " are bad",
                is_slow_ ? ", slow" : "", has_outages_ ? ", with outages" : "");
}

Loader ModelData::make_loader(LoaderOptions options) const {
  const auto misbehave = [bad = bad_, is_slow = is_slow_, has_outages = has_outages_,
                          reads = std::make_shared<std::atomic<int>>()](std::int64_t index) {
    Rng luck(++*reads);
    if (is_slow && luck.chance(0.3)) {
      std::this_thread::sleep_for(std::chrono::microseconds(luck.integer(0, 300)));
    }
    if (has_outages && luck.chance(0.02)) throw StorageError("the storage is down");
    if (bad.contains(index)) throw DataError("it is bad");
  };
  const auto would_wait = [is_slow = is_slow_, tries = std::make_shared<std::atomic<int>>()](auto) {
    return is_slow && Rng(++*tries).chance(0.3);
  };
  return make_loader(SlowSource(labelled_noise(size_, misbehave), would_wait), std::move(options));
}

Loader ModelData::make_loader(const AnySource& source, LoaderOptions options) const {
  options.shuffle = order_.shuffle;
  options.seed = order_.seed;
  options.weights = order_.weights;
  return {source, {RandomCrop(2), RandomHorizontalFlip(), Normalize({0.5}, {0.25})}, options};
}

const Row& ModelData::plain_row(std::int64_t epoch, std::int64_t position) {
  Rows& rows = epochs_[epoch];
  if (rows.empty()) {
    Loader plain = make_loader(labelled_noise(size_),
                               {.batch_size = size_, .world_size = 1, .threads = 1, .prefetch = 1});
    plain.set_epoch(epoch);
    rows = rows_of(plain.peek().value());
    Indices indices = indices_of(rows);
    if (order_.shuffle.mode() != Shuffle::Mode::kNone) std::sort(indices.begin(), indices.end());
    EXPECT_TRUE(!order_.weights.empty() || indices == counting(0, size_)) << "in epoch " << epoch;
  }
  return rows[position % size_];
}

void ModelData::check(const Row& row, std::int64_t epoch, std::int64_t position) {
  SCOPED_TRACE(concat("at position ", position, " of epoch ", epoch));
  const Row& plain = plain_row(epoch, position);
  if (position < size_ && !is_bad(plain.index)) {
    EXPECT_EQ(row, plain);
    return;
  }
  // A filler or a stand-in: a good sample with its own label, and the same whenever it comes.
  std::int64_t label = 0;
  std::memcpy(&label, row.bytes.data(), sizeof(label));
  EXPECT_FALSE(row.valid);
  EXPECT_EQ(label, row.index);
  EXPECT_TRUE(is_bad(plain.index) ? !is_bad(row.index) : row.index == plain.index) << row;
  EXPECT_EQ(row, invalid_rows_.try_emplace({epoch, position}, row).first->second);
}

}  // namespace feedline::test
