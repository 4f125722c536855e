#include "runtime/batch_rows.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/text.h"
#include "io/file.h"
#include "runtime/failures.h"
#include "runtime/wakeup.h"

namespace feedline {
namespace {

// A read that takes longer probably waits or computes without the guard's lock, and is better
// spread over the workers.
constexpr std::chrono::microseconds kSlowRead(200);
constexpr int kLongestPause = 63;

void fetch_located(Sample& sample) {
  for (Value& value : sample) {
    if (value.form() == Value::Form::kLocated) fetch(value);
  }
}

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

/// A shortage of memory says nothing about the sample, and would differ from run to run.
bool is_fault_of_sample(const std::exception_ptr& thrown) {
  return !holds<DeviceError>(thrown) && !holds<std::bad_alloc>(thrown);
}

}  // namespace

void read_sample(const Source& source, std::int64_t index, Sample& sample) {
  source.read(index, sample);
  fetch_located(sample);
}

std::int64_t BatchRows::begin(detail::PlanStream& plans) {
  plans.next(plan_);
  if (pause_ > 0) {
    --pause_;
  } else if (reading_.guard) {
    reading_.guard([this] { read_early(); });
  }
  return std::ssize(plan_.indices);
}

void BatchRows::read_early() {
  std::size_t slow_reads = 0;
  for (const std::int64_t index : plan_.indices) {
    EarlyRead& early = early_.emplace_back(EarlyRead{Sample(schema_)});
    const Clock::time_point start = Clock::now();
    try {
      reading_.source.read(index, early.sample);
    } catch (...) {
      early.error = std::current_exception();
    }
    if (Clock::now() - start > kSlowRead) ++slow_reads;
    // Most of them, since a few may only have been interrupted.
    if (2 * slow_reads > std::min(early_.size() + 2, plan_.indices.size())) {
      pause_ = std::exchange(next_pause_, std::min(2 * next_pause_ + 1, kLongestPause));
      return;
    }
  }
  next_pause_ = 0;
}

void BatchRows::fill(std::int64_t row, Sample& spare, const Write& write) noexcept {
  const std::exception_ptr thrown = try_own_sample(row, spare, write);
  if (!thrown) return;
  ErrorsByRow* list = &failed_;
  std::exception_ptr error = thrown;
  try {
    if (reading_.policy.stand_ins && is_fault_of_sample(thrown)) {
      // A row that only fills the batch repeats a sample that is counted in its own place.
      const bool counts = plan_.valid[row] != 0;
      const std::exception_ptr named = blame(row, thrown, "", "");
      if (try_stand_ins(row, spare, write)) {
        if (!counts) return;
        list = &replaced_;
        error = named;
      }
    }
  } catch (...) {
    error = std::current_exception();
  }
  const std::lock_guard lock(mutex_);
  list->emplace(row, std::move(error));
}

std::exception_ptr BatchRows::try_own_sample(std::int64_t row, Sample& spare, const Write& write) {
  const bool is_read = row < std::ssize(early_);
  if (is_read && early_[row].error) return early_[row].error;
  Sample& sample = is_read ? early_[row].sample : spare;
  return try_with(sample, [&] {
    if (!is_read) reading_.source.read(plan_.indices[row], sample);
    fetch_located(sample);
    write(sample, row);
  });
}

bool BatchRows::try_stand_ins(std::int64_t row, Sample& spare, const Write& write) {
  for (int attempt = 0; const auto index = reading_.policy.stand_ins(plan_.keys[row], attempt);
       ++attempt) {
    if (index == plan_.indices[row]) continue;
    const std::exception_ptr thrown = try_with(spare, [&] {
      read_sample(reading_.source, *index, spare);
      write(spare, row);
    });
    if (!thrown) {
      plan_.indices[row] = *index;
      plan_.valid[row] = 0;
      return true;
    }
    if (!is_fault_of_sample(thrown)) std::rethrow_exception(thrown);
  }
  return false;
}

void BatchRows::check() const {
  if (failed_.empty()) return;
  const auto& [row, thrown] = *failed_.begin();
  if (holds<DeviceError>(thrown)) std::rethrow_exception(thrown);
  const std::string others =
      failed_.size() > 1 ? concat(" (and ", failed_.size() - 1, " more in this batch)") : "";
  const std::string advice = is_fault_of_sample(thrown) ? reading_.policy.advice : "";
  std::rethrow_exception(blame(row, thrown, others, advice));
}

std::vector<std::exception_ptr> BatchRows::replaced() const {
  std::vector<std::exception_ptr> errors;
  for (const auto& [row, error] : replaced_) errors.push_back(error);
  return errors;
}

DataError BatchRows::error_at(std::int64_t row, const std::string& cause) const {
  std::string name;
  try {
    name = reading_.source.name(plan_.indices[row]);
  } catch (...) {
    name.clear();  // The error at hand matters more.
  }
  return {name, plan_.indices[row], cause};
}

std::exception_ptr BatchRows::blame(std::int64_t row, const std::exception_ptr& thrown,
                                    const std::string& remark, const std::string& advice) const {
  return with_advice(error_at(row, cause_of(thrown) + remark), advice, thrown);
}

void BatchRows::clear() {
  early_.clear();
  failed_.clear();
  replaced_.clear();
}

}  // namespace feedline
