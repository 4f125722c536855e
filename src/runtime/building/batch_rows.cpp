#include "runtime/building/batch_rows.h"

#include <utility>

#include "core/failures.h"
#include "core/text.h"

namespace feedline {
namespace {

/// What `work` throws, if anything. It leaves `sample` clear.
template <typename Work>
std::exception_ptr try_with(Sample& sample, Work work) noexcept {
  std::exception_ptr thrown;
  try {
    work();
  } catch (...) {
    thrown = std::current_exception();
  }
  for (Value& value : sample) value.clear();
  return thrown;
}

}  // namespace

std::int64_t BatchRows::begin(PlannedBatch batch) {
  plan_ = std::move(batch.plan);
  indices_ = plan_.indices;
  valid_ = plan_.valid;
  reads_.begin(plan_.indices, std::move(batch.reads));
  return std::ssize(plan_.indices);
}

bool BatchRows::fill(std::int64_t row, Lane& lane, const Write& write) noexcept {
  bool is_over = true;
  const std::exception_ptr thrown =
      try_with(lane.sample, [&] { is_over = write_own_sample(row, lane, write); });
  if (!is_over) return false;  // The row may be another worker's by now.
  reads_.release(row);
  if (thrown) handle_failure(row, thrown, lane, write);
  return true;
}

bool BatchRows::write_own_sample(std::int64_t row, Lane& lane, const Write& write) {
  const std::int64_t index = plan_.indices[row];
  SampleCache* cache = supply_.cache;
  SampleCache::Entry kept = cache != nullptr ? cache->find(index) : nullptr;
  const bool is_hit = kept != nullptr;
  Sample* sample = &lane.sample;
  if (is_hit) {
    const Charge charge(Activity::kRead);
    kept->restore(*sample);
  } else {
    sample = reads_.take(row, index, lane.sample, resume_);
    if (sample == nullptr) return false;
    if (cache != nullptr) kept = cache->prepare(*sample, lane.workspace);
  }
  write(*sample, kept ? kept->images() : DecodedImages(), row);
  if (cache != nullptr && !is_hit) cache->insert(index, std::move(kept));
  return true;
}

void BatchRows::handle_failure(std::int64_t row, const std::exception_ptr& thrown, Lane& lane,
                               const Write& write) noexcept {
  std::exception_ptr error = thrown;
  try {
    if (is_fault_of_sample(thrown)) supply_.source.discard(plan_.indices[row]);
    if (policy_.stand_ins && is_fault_of_sample(thrown)) {
      // A row that only fills the batch repeats a sample that is counted in its own place.
      const bool counts = plan_.valid[row] != 0;
      const std::exception_ptr named = blame(row, thrown, "", "");
      if (try_stand_ins(row, lane.sample, write)) {
        const std::lock_guard lock(mutex_);
        if (counts) replaced_.emplace(row, named);
        return;
      }
    }
  } catch (...) {
    error = std::current_exception();
  }
  if (supply_.cache != nullptr && is_shortage(error)) supply_.cache->give_way();
  const std::lock_guard lock(mutex_);
  if (++failed_.count > 1 && row > failed_.first_row) return;
  failed_.first_row = row;
  std::swap(failed_.first, error);
}

bool BatchRows::try_stand_ins(std::int64_t row, Sample& spare, const Write& write) {
  // They are too rare to be worth a turn in the read stage.
  ReadTerms terms = {.stop = reads_.stop()};
  const ReadScope scope(terms);
  for (int attempt = 0; const auto index = policy_.stand_ins(plan_, row, attempt); ++attempt) {
    if (index == plan_.indices[row]) continue;
    const std::exception_ptr thrown = try_with(spare, [&] {
      read_sample(supply_.source, *index, spare);
      write(spare, {}, row);
    });
    if (!thrown) {
      indices_[row] = *index;
      valid_[row] = 0;
      return true;
    }
    if (!is_fault_of_sample(thrown)) std::rethrow_exception(thrown);
    supply_.source.discard(*index);
  }
  return false;
}

void BatchRows::check() const {
  const auto& [count, row, thrown] = failed_;
  if (count == 0) return;
  if (!is_fault_of_sample(thrown)) throw_blameless(thrown, error_at(row, cause_of(thrown)));
  const std::string others = count > 1 ? concat(" (and ", count - 1, " more in this batch)") : "";
  std::rethrow_exception(blame(row, thrown, others, policy_.advice));
}

std::vector<std::exception_ptr> BatchRows::replaced() const {
  std::vector<std::exception_ptr> errors;
  for (const auto& [row, error] : replaced_) errors.push_back(error);
  return errors;
}

DataError BatchRows::error_at(std::int64_t row, const std::string& cause) const {
  std::string name;
  try {
    name = supply_.source.name(indices_[row]);
  } catch (...) {
    name.clear();  // The error at hand matters more.
  }
  return {name, indices_[row], cause};
}

std::exception_ptr BatchRows::blame(std::int64_t row, const std::exception_ptr& thrown,
                                    const std::string& remark, const std::string& advice) const {
  return with_advice(error_at(row, cause_of(thrown) + remark), advice, thrown);
}

void BatchRows::clear() {
  reads_.clear();
  failed_ = {};
  replaced_.clear();
}

}  // namespace feedline
