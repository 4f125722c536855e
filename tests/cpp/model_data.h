#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "cpp/batches.h"

namespace feedline::test {

/// A random data set and order, which all the loaders of one run of the model test share.
class ModelData {
 public:
  explicit ModelData(Rng& rng);

  std::int64_t size() const { return size_; }
  bool is_bad(std::int64_t index) const { return bad_.contains(index); }
  bool has_outages() const { return has_outages_; }
  bool is_shuffled() const {
    return order_.shuffle.mode() != Shuffle::Mode::kNone || !order_.weights.empty();
  }
  std::string describe() const;

  /// It adds the data set's shuffle, seed and weights to `options`.
  Loader make_loader(LoaderOptions options) const;

  /// The row at a position, as the plainest loader gives it from a source with no faults. Past the
  /// end, the epoch repeats.
  const Row& plain_row(std::int64_t epoch, std::int64_t position);
  /// Fails the test unless `row` may stand at this position.
  void check(const Row& row, std::int64_t epoch, std::int64_t position);

 private:
  Loader make_loader(const AnySource& source, LoaderOptions options) const;

  std::int64_t size_;
  LoaderOptions order_;
  std::set<std::int64_t> bad_;
  bool is_slow_;
  bool has_outages_;

  std::map<std::int64_t, Rows> epochs_;
  std::map<std::pair<std::int64_t, std::int64_t>, Row> invalid_rows_;  // As they were first seen.
};

}  // namespace feedline::test
