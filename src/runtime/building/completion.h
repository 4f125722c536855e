#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "plan/host_mix.h"
#include "runtime/building/batch_layout.h"
#include "runtime/building/column.h"

namespace feedline {

/// What can be done to a batch only once all its rows are written: padding ragged fields, and
/// mixing. It comes in pieces, so that all workers can share it.
class Completion {
 public:
  /// The columns are the layout's. All three must outlive this.
  Completion(const Plan& plan, const BatchLayout& layout, std::deque<Column>& columns)
      : plan_(plan), layout_(layout), columns_(columns) {}

  /// Settles every column, draws the mix with `key`, and returns how many pieces must be run before
  /// the columns are taken. Throws what a mixing op throws.
  std::int64_t prepare(std::int64_t rows, std::uint64_t key);
  /// Threads may run different pieces at once.
  void run(std::int64_t piece) noexcept;

 private:
  void prepare_mix(std::uint64_t key);
  HostMix::Rows rows_of(std::size_t position) const;

  const Plan& plan_;
  const BatchLayout& layout_;
  std::deque<Column>& columns_;

  std::int64_t rows_ = 0;
  std::vector<Column*> ungathered_;
  HostMix mix_;
};

}  // namespace feedline
