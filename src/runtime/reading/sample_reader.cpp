#include "runtime/reading/sample_reader.h"

#include <algorithm>
#include <utility>

#include "core/failures.h"
#include "io/fetch.h"
#include "pipeline/survey.h"
#include "runtime/stats/thread_usage.h"

namespace feedline {
namespace {

// A read that takes longer probably waits or computes without the GIL, and is better
// spread over threads.
constexpr std::chrono::microseconds kSlowRead(200);
constexpr int kLongestPause = 63;

ReadStatus try_read_sample(const Source& source, std::int64_t index, Sample& sample,
                           const ReadContext& context) {
  const ReadStatus status = source.try_read(index, sample, context);
  return status == ReadStatus::kDone ? fetch_located(sample, context) : status;
}

}  // namespace

void read_sample(const Source& source, std::int64_t index, Sample& sample) {
  for (Value& value : sample) value.clear();  // A source would take them for those of a first try.
  check_is_done(try_read_sample(source, index, sample, sample.context()));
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

SampleReader::SampleReader(const Source& source, int most_in_flight, std::size_t budget_bytes,
                           SampleCache* cache, Gauges& gauges)
    : source_(source),
      traits_(source.traits()),
      has_threads_(most_in_flight > 0),
      cache_(cache),
      gauges_(gauges),
      pool_(std::make_shared<ReadPool>(source, most_in_flight, budget_bytes, gauges)) {}

BatchReads SampleReader::begin(std::span<const std::int64_t> indices, Need need) {
  BatchReads batch;
  batch.reader_ = this;
  batch.stop_ = pool_->stop_token();
  batch.rows_.resize(indices.size());
  if (pause_ > 0) {
    --pause_;
  } else if (takes_gil()) {
    const Span span(*gauges_.timeline, "read in Python", std::ssize(indices));
    const Clock::time_point start = Clock::now();
    traits_.with_gil([&] { read_under_gil(indices, batch); });
    gauges_.in_python += Clock::now() - start;
  }
  if (!reads_ahead()) return batch;
  batch.has_begun_rows_ = true;
  try {
    for (std::size_t row = 0; row < indices.size(); ++row) {
      ReadPool::ReadPtr& read = batch.rows_[row];
      if (!read && !is_cached(indices[row])) read = pool_->make_read(indices[row]);
      if (read && !read->error) pool_->start(read, need, batch.stop_);
    }
  } catch (const DeviceError&) {
    return batch;  // No thread could be started. Each row tries again when it is due.
  }
  return batch;
}

void SampleReader::read_under_gil(std::span<const std::int64_t> indices, BatchReads& batch) {
  const ReadContext context = ReadContext(batch.stop_, nullptr, gauges_.warnings.get()).under_gil();
  batch.has_begun_rows_ = true;
  std::size_t slow_reads = 0;
  for (std::size_t row = 0; row < indices.size(); ++row) {
    if (is_cached(indices[row])) continue;
    ReadPool::Read& read = *(batch.rows_[row] = pool_->make_read(indices[row]));
    const Clock::time_point start = Clock::now();
    try {
      // Whoever takes the row reads the other parts, if there are any.
      static_cast<void>(source_.try_read(indices[row], read.sample, context));
    } catch (...) {
      read.error = std::current_exception();
    }
    if (Clock::now() - start > kSlowRead) ++slow_reads;
    // Most of them must be slow, since a few may only have been interrupted.
    if (2 * slow_reads > std::min(row + 3, indices.size())) {
      pause_ = std::exchange(next_pause_, std::min(2 * next_pause_ + 1, kLongestPause));
      return;
    }
  }
  next_pause_ = 0;
}

template <typename Read>
auto BatchReads::on_worker(Read read) {
  SampleReader& reader = *reader_;
  ReadCounters counters;
  const ReadContext context(stop_, &counters, reader.gauges_.warnings.get());
  const ReadWatch watch;
  const auto result = read(context.waiting(!reader.has_threads_));
  reader.pool_->count(counters);
  // Not every source can foresee a wait. After this one, the next reads go to the pool.
  if (watch.has_blocked() || counters.from_network > 0) {
    reader.gauges_.blocked += Clock::now() - watch.start();
    if (reader.has_threads_) reader.pool_->report_blocking();
  }
  return result;
}

bool BatchReads::try_bulk(std::span<const std::int64_t> indices,
                          std::span<std::byte* const> columns) {
  if (has_begun_rows_ || reader_->cache_ != nullptr || reader_->is_slow()) return false;
  const ScopedTimer timer(Activity::kRead);
  return on_worker([&](const ReadContext& context) {
    return reader_->source_.try_read_rows(indices, columns, context);
  });
}

void BatchReads::start_if_slow(std::int64_t row, std::int64_t index) {
  if (rows_[row] || !reader_->is_slow() || reader_->is_cached(index)) return;
  rows_[row] = reader_->pool_->make_read(index);
  reader_->pool_->start(rows_[row], Need::kNow, stop_);
}

Sample* BatchReads::take(std::int64_t row, std::int64_t index, Sample& spare,
                         const std::function<void(std::int64_t)>& resume) {
  const ScopedTimer timer(Activity::kRead);
  ReadPool& pool = *reader_->pool_;
  ReadPool::ReadPtr& read = rows_[row];
  if (!read || !read->is_started) {
    if (read && read->error) std::rethrow_exception(read->error);
    // What the feeder has begun is worth a try even while the pool is busy: it may be complete.
    if (read || !pool.is_slow()) {
      Sample& sample = read ? read->sample : spare;
      const ReadStatus status = on_worker([&](const ReadContext& context) {
        return try_read_sample(reader_->source_, index, sample, context);
      });
      if (status == ReadStatus::kDone) return &sample;
      if (!reader_->has_threads_) check_is_done(status);
      pool.report_blocking();
    }
    if (!read) read = pool.make_read(index);
    pool.start(read, Need::kNow, stop_);
  }
  // The copy keeps the read alive should another worker take the row before await() has returned.
  const bool is_over = pool.await(ReadPool::ReadPtr(read), [&resume, row] { resume(row); });
  return is_over ? &read->result() : nullptr;
}

}  // namespace feedline
