#include "runtime/reading/row_reads.h"

#include <algorithm>
#include <utility>

#include "core/failures.h"
#include "io/fetch.h"
#include "plan/survey.h"
#include "runtime/stats/thread_usage.h"

namespace feedline {
namespace {

// A read that takes longer probably waits or computes without the guard's lock, and is better
// spread over threads.
constexpr std::chrono::microseconds kSlowRead(200);
constexpr int kLongestPause = 63;

/// Runs a read on a worker, and says whether it came through without having to wait.
template <typename Read>
bool try_without_waiting(const Supply& supply, const std::stop_token& stop, Read read) {
  ReadStage& stage = supply.stage;
  ReadTerms terms = {.may_wait = !stage.is_enabled()};
  if (terms.may_wait) terms.stop = stop;
  const ReadScope scope(terms);
  const ReadWatch watch;
  try {
    read();
  } catch (const WouldBlock&) {
    stage.report_blocking();
    return false;
  }
  stage.count(terms);
  // Not every wait can be foreseen. After this one, the next reads go to the stage.
  if (watch.has_blocked()) {
    supply.gauges.blocked += Clock::now() - watch.start();
    stage.report_blocking();
  }
  return true;
}

}  // namespace

void read_sample(const Source& source, std::int64_t index, Sample& sample) {
  source.read(index, sample);
  fetch_located(sample);
}

std::function<bool(std::int64_t, Sample&)> surveyed_samples(const Source& source) {
  return [&source, size = source.size()](std::int64_t attempt, Sample& sample) {
    const std::int64_t count = std::min<std::int64_t>(size, kSurveyedSamples);
    if (attempt >= count) return false;
    try {
      read_sample(source, size / count * attempt + size % count * attempt / count, sample);
    } catch (const std::exception& error) {
      if (!is_fault_of_sample(std::current_exception())) throw;
      throw DataError(error.what());
    }
    return true;
  };
}

void RowReads::begin(std::span<const std::int64_t> indices, std::vector<ReadStage::Ticket> begun) {
  era_ = supply_.stage.stop_token();
  began_ahead_ = !begun.empty();
  if (began_ahead_) tickets_ = std::move(begun);
  tickets_.resize(indices.size());
  if (pause_ > 0) {
    --pause_;
  } else if (supply_.guard) {
    const Span span(*supply_.gauges.timeline, "read in Python", std::ssize(indices));
    const Clock::time_point start = Clock::now();
    supply_.guard([&] { read_early(indices); });
    supply_.gauges.in_python += Clock::now() - start;
  }
}

void RowReads::read_early(std::span<const std::int64_t> indices) {
  ReadTerms terms = {.stop = era_};
  const ReadScope scope(terms);
  std::size_t slow_reads = 0;
  for (const std::int64_t index : indices) {
    early_.emplace_back();
    if (supply_.is_cached(index)) continue;
    EarlyRead& early = early_.back().emplace(EarlyRead{Sample(schema_)});
    const Clock::time_point start = Clock::now();
    try {
      supply_.source.read(index, early.sample);
    } catch (...) {
      early.error = std::current_exception();
    }
    if (Clock::now() - start > kSlowRead) ++slow_reads;
    // Most of them, since a few may only have been interrupted.
    if (2 * slow_reads > std::min(early_.size() + 2, indices.size())) {
      pause_ = std::exchange(next_pause_, std::min(2 * next_pause_ + 1, kLongestPause));
      return;
    }
  }
  next_pause_ = 0;
}

bool RowReads::try_bulk(std::span<const std::int64_t> indices,
                        std::span<std::byte* const> columns) {
  if (began_ahead_ || supply_.cache != nullptr || supply_.stage.is_slow()) return false;
  const Charge charge(Activity::kRead);
  bool has_read = false;
  try_without_waiting(supply_, era_,
                      [&] { has_read = supply_.source.read_rows(indices, columns); });
  return has_read;
}

Sample* RowReads::take(std::int64_t row, std::int64_t index, Sample& spare,
                       const std::function<void(std::int64_t)>& resume) {
  const Charge charge(Activity::kRead);
  ReadStage::Ticket& ticket = tickets_[row];
  if (!ticket) {
    if (Sample* sample = try_at_once(row, index, spare)) return sample;
    ticket = supply_.stage.start(index, ReadStage::Need::kNow, era_);
  }
  // The copy keeps the read alive should another worker take the row before await() has returned.
  const bool is_over =
      supply_.stage.await(ReadStage::Ticket(ticket), [&resume, row] { resume(row); });
  return is_over ? &ReadStage::result(ticket) : nullptr;
}

Sample* RowReads::try_at_once(std::int64_t row, std::int64_t index, Sample& spare) {
  const ReadStage& stage = supply_.stage;
  if (row < std::ssize(early_) && early_[row]) {
    EarlyRead& early = *early_[row];
    if (early.error) std::rethrow_exception(early.error);
    return try_without_waiting(supply_, era_, [&] { fetch_located(early.sample); }) ? &early.sample
                                                                                    : nullptr;
  }
  if (stage.is_slow() || (supply_.guard && stage.is_enabled())) return nullptr;
  return try_without_waiting(supply_, era_, [&] { read_sample(supply_.source, index, spare); })
             ? &spare
             : nullptr;
}

void RowReads::clear() {
  tickets_.clear();
  early_.clear();
}

}  // namespace feedline
