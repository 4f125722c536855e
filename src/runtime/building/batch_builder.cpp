#include "runtime/building/batch_builder.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/failures.h"
#include "core/text.h"

namespace feedline {
namespace {

/// With half of all samples bad, so many partners fail together once in 10^19 times.
constexpr int kPartnerAttempts = 64;

/// Returns what `work` throws, if anything, and leaves the worker's samples clear.
template <typename Work>
std::exception_ptr try_with(WorkerState& worker, Work work) noexcept {
  std::exception_ptr thrown;
  try {
    work();
  } catch (...) {
    thrown = std::current_exception();
  }
  worker.partners.end();
  worker.taken.clear();
  for (Value& value : worker.sample) value.clear();
  return thrown;
}

template <typename T>
std::vector<T> slice(const std::vector<T>& items, RowRange rows) {
  return {items.begin() + rows.first, items.begin() + rows.first + rows.count};
}

}  // namespace

bool WorkerState::is_due_for_metering() {
  constexpr int kFirstRuns = 64;
  constexpr std::chrono::milliseconds kInterval(10);
  const Clock::time_point now = Clock::now();
  if (metered_runs >= kFirstRuns && now - last_metered < kInterval) return false;
  metered_runs = std::min(metered_runs + 1, kFirstRuns);
  last_metered = now;
  return true;
}

BatchBuilder::BatchBuilder(Resources& resources, Resume resume)
    : resources_(resources), resume_([this, resume = std::move(resume)](std::int64_t read) {
        resume(read < std::ssize(plan_.indices) ? read : partners_.row_of(read));
      }) {
  for (const ColumnSpec& spec : resources.layout.columns) {
    columns_.push_back(spec.output.make_column(spec));
  }
}

std::int64_t BatchBuilder::begin(PlannedBatch batch) {
  plan_ = std::move(batch.plan);
  partners_ = std::move(batch.partners);
  indices_ = plan_.indices;
  valid_ = plan_.valid;
  reads_ = std::move(batch.reads);
  for (const auto& column : columns_) column->begin(std::ssize(indices_));
  return std::ssize(indices_);
}

std::int64_t BatchBuilder::fill(WorkerState& worker, std::int64_t first,
                                std::int64_t count) noexcept {
  if (resources_.pipeline.copies_rows() && try_bulk_read(worker, first, count)) return 0;
  worker.workspace.set_planned_size(plan_.size);
  std::int64_t waiting = 0;
  for (std::int64_t row = first; row < first + count; ++row) {
    if (!fill_row(row, worker)) ++waiting;
  }
  return waiting;
}

bool BatchBuilder::try_bulk_read(WorkerState& worker, std::int64_t first,
                                 std::int64_t count) noexcept {
  try {
    worker.addresses.clear();
    for (std::size_t field = 0; field < resources_.pipeline.schema().size(); ++field) {
      worker.addresses.push_back(columns_[field]->address(first));
    }
    return reads_.try_bulk(std::span(plan_.indices).subspan(first, count), worker.addresses);
  } catch (...) {
    return false;  // Reading one by one finds the sample that is to blame.
  }
}

bool BatchBuilder::fill_row(std::int64_t row, WorkerState& worker) noexcept {
  bool is_over = true;
  const std::exception_ptr thrown =
      try_with(worker, [&] { is_over = write_own_sample(row, worker); });
  if (!is_over) return false;  // The row may be another worker's by now.
  reads_.release(row);
  for (std::size_t partner = 0; partner < partners_.keys_of(row).size(); ++partner) {
    reads_.release(partners_.read_of(row, partner));
  }
  if (thrown) handle_failure(row, thrown, worker);
  return true;
}

bool BatchBuilder::write_own_sample(std::int64_t row, WorkerState& worker) {
  Partners& partners = worker.partners;
  partners.begin(partners_.keys_of(row), partners_.epoch());
  for (std::size_t at = 0; at < partners.size(); ++at) {
    const std::int64_t read = partners_.read_of(row, at);
    reads_.start_if_slow(read, partners_.indices()[read]);
  }
  bool has_all = take(row, plan_.indices[row], worker.sample, worker);
  for (std::size_t at = 0; has_all && at < partners.size(); ++at) {
    const std::int64_t read = partners_.read_of(row, at);
    partners[at].answer_for(
        [&] { has_all = take(read, partners_.indices()[read], partners[at].spare, worker); });
  }
  if (!has_all) return false;

  SampleCache* cache = resources_.cache.get();
  const auto images = [&](WorkerState::Taken& taken) {
    if (cache != nullptr && !taken.is_hit)
      taken.kept = cache->prepare(*taken.sample, worker.workspace);
    return taken.kept ? taken.kept->images() : DecodedImages();
  };
  for (std::size_t at = 0; at < partners.size(); ++at) {
    partners[at].sample = worker.taken[at + 1].sample;
    partners[at].decoded = images(worker.taken[at + 1]);
  }
  write_row(row, worker, *worker.taken.front().sample, images(worker.taken.front()));
  for (const WorkerState::Taken& taken : worker.taken) {
    if (cache != nullptr && !taken.is_hit) cache->insert(taken.index, taken.kept);
  }
  return true;
}

/// Adds a sample to those that the worker has taken. Returns false if it has to wait for the read.
bool BatchBuilder::take(std::int64_t read, std::int64_t index, Sample& spare, WorkerState& worker) {
  if (SampleCache::Entry kept = resources_.cache ? resources_.cache->find(index) : nullptr) {
    const ScopedTimer timer(Activity::kRead);
    kept->restore(spare);
    worker.taken.push_back({index, &spare, std::move(kept), true});
    return true;
  }
  Sample* sample = reads_.take(read, index, spare, resume_);
  if (sample != nullptr) worker.taken.push_back({index, sample, nullptr, false});
  return sample != nullptr;
}

void BatchBuilder::write_afresh(std::int64_t row, std::int64_t index, WorkerState& worker) {
  const std::span<const std::uint64_t> keys = partners_.keys_of(row);
  std::vector<int> attempts(keys.size());
  const auto index_of = [&](std::size_t at) {
    return PartnerPlan::draw(resources_.policy, plan_, row, keys[at], attempts[at]);
  };
  Partners& partners = worker.partners;
  while (const std::exception_ptr thrown = try_with(worker, [&] {
           partners.begin(keys, partners_.epoch());
           read_sample(*resources_.source, index, worker.sample);
           for (std::size_t at = 0; at < keys.size(); ++at) {
             partners[at].answer_for(
                 [&] { read_sample(*resources_.source, index_of(at), partners[at].spare); });
           }
           write_row(row, worker, worker.sample);
         })) {
    const std::optional<std::size_t> culprit = partners.culprit();
    const bool is_final = !is_fault_of_sample(thrown);
    if (culprit && is_final) indices_[row] = index_of(*culprit);  // For the message.
    if (!culprit || is_final) std::rethrow_exception(thrown);
    resources_.source->discard(index_of(*culprit));
    if (++attempts[*culprit] == kPartnerAttempts) std::rethrow_exception(thrown);
  }
}

void BatchBuilder::write_row(std::int64_t row, WorkerState& worker, Sample& sample,
                             DecodedImages decoded) {
  ColumnSink sink(columns_, row);
  resources_.pipeline.run(sample, plan_.keys[row], worker.workspace, sink, decoded,
                          &worker.partners);
}

void BatchBuilder::handle_failure(std::int64_t row, std::exception_ptr thrown,
                                  WorkerState& worker) noexcept {
  if (const std::optional<std::size_t> culprit = worker.partners.culprit()) {
    if (resources_.policy.replaces && is_fault_of_sample(thrown)) {
      // A bad partner is reported in its own row, and is no reason to give up this one.
      thrown = try_with(worker, [&] { write_afresh(row, plan_.indices[row], worker); });
      if (!thrown) return;
    } else {
      indices_[row] = partners_.indices()[partners_.read_of(row, *culprit)];  // For the message.
    }
  }
  std::exception_ptr error = thrown;
  try {
    if (is_fault_of_sample(thrown)) resources_.source->discard(indices_[row]);
    if (resources_.policy.replaces && is_fault_of_sample(thrown)) {
      const std::exception_ptr named = with_advice(error_at(row, cause_of(thrown)), "", thrown);
      if (try_stand_ins(row, worker)) {
        const MutexLock lock(mutex_);
        // A row that only fills the batch repeats a sample that is counted in its own place.
        if (plan_.valid[row] != 0) replaced_.emplace(row, named);
        return;
      }
    }
  } catch (...) {
    error = std::current_exception();
  }
  if (resources_.cache && is_shortage(error)) resources_.cache->give_way();
  const MutexLock lock(mutex_);
  if (++failed_.count > 1 && row > failed_.first_row) return;
  failed_.first_row = row;
  std::swap(failed_.first, error);  // The other error may be Python's, so it is freed unlocked.
}

/// Stand-ins are too rare to be worth reading ahead, so the worker reads them itself.
bool BatchBuilder::try_stand_ins(std::int64_t row, WorkerState& worker) {
  for (int attempt = 0; const auto index = resources_.policy.stand_ins(plan_, row, attempt);
       ++attempt) {
    if (index == plan_.indices[row]) continue;
    const std::exception_ptr thrown = try_with(worker, [&] { write_afresh(row, *index, worker); });
    if (!thrown) {
      indices_[row] = *index;
      valid_[row] = 0;
      return true;
    }
    if (!is_fault_of_sample(thrown)) std::rethrow_exception(thrown);
    resources_.source->discard(*index);
  }
  return false;
}

void BatchBuilder::throw_first_failure() const {
  MutexLock lock(mutex_);
  const auto [count, row, thrown] = failed_;
  lock.unlock();  // Naming the sample calls the source.
  if (count == 0) return;
  if (!is_fault_of_sample(thrown)) throw_blameless(thrown, error_at(row, cause_of(thrown)));
  const std::string others = count > 1 ? concat(" (and ", count - 1, " more in this batch)") : "";
  std::rethrow_exception(
      with_advice(error_at(row, cause_of(thrown) + others), resources_.policy.advice, thrown));
}

DataError BatchBuilder::error_at(std::int64_t row, const std::string& cause) const {
  std::string name;
  try {
    name = resources_.source->name(indices_[row]);
  } catch (...) {
    name.clear();  // The error at hand matters more.
  }
  return {name, indices_[row], cause};
}

std::vector<std::exception_ptr> BatchBuilder::replaced() const {
  const MutexLock lock(mutex_);
  std::vector<std::exception_ptr> errors;
  for (const auto& [row, error] : replaced_) errors.push_back(error);
  return errors;
}

std::int64_t BatchBuilder::seal() {
  throw_first_failure();
  for (const auto& column : columns_) {
    if (const auto misfit = column->find_misfit()) throw error_at(misfit->row, misfit->cause);
  }
  std::memcpy(columns_.back()->address(0), valid_.data(), valid_.size());
  pieces_.clear();
  try {
    for (const auto& column : columns_) pieces_.push_back(column->seal(columns_, plan_.keys[0]));
  } catch (...) {
    const std::exception_ptr thrown = std::current_exception();
    if (is_shortage(thrown)) throw;
    // No one sample is to blame, but the first one's key made the batch's draws.
    const std::string cause = "its batch could not be completed: " + cause_of(thrown);
    std::rethrow_exception(with_advice(error_at(0, cause), "", thrown));
  }
  const std::int64_t pieces = std::reduce(pieces_.begin(), pieces_.end());
  if (pieces != 1) return pieces;
  complete(0, 1);  // There is nothing to share among the workers.
  return 0;
}

void BatchBuilder::complete(std::int64_t first, std::int64_t count) noexcept {
  for (std::int64_t piece = first; piece < first + count; ++piece) {
    std::size_t column = 0;
    std::int64_t own_piece = piece;
    while (own_piece >= pieces_[column]) own_piece -= pieces_[column++];
    columns_[column]->complete(own_piece);
  }
}

Batch BatchBuilder::deliver(PendingCopies& copies) {
  std::vector<HostColumn> host_columns;
  host_columns.reserve(columns_.size());
  for (const auto& column : columns_) {
    if (column->strings() == nullptr) host_columns.push_back(column->take_host_column());
  }
  std::vector<std::vector<Tensor>> tensors = resources_.destination.deliver(host_columns, copies);

  const std::int64_t rows = std::ssize(indices_);
  std::vector<Batch> parts;
  for (std::size_t part = 0; part < tensors.size(); ++part) {
    const auto data = describe_rows(part_rows(rows, part, tensors.size()));
    auto tensor = tensors[part].begin();
    for (std::size_t position = 0; position < columns_.size(); ++position) {
      if (columns_[position]->strings() != nullptr) continue;
      data->columns[position].tensor = columns_[position]->output().delivered(std::move(*tensor++));
    }
    parts.emplace_back(data);
  }
  if (parts.size() == 1) return parts.front();
  const auto whole = describe_rows({0, rows});
  whole->parts = std::move(parts);
  return Batch(whole);
}

std::shared_ptr<detail::BatchData> BatchBuilder::describe_rows(RowRange rows) const {
  auto data = std::make_shared<detail::BatchData>();
  data->fields = resources_.layout.fields;
  data->indices = slice(indices_, rows);
  data->valid = slice(valid_, rows);
  data->columns.resize(columns_.size());
  for (std::size_t position = 0; position < columns_.size(); ++position) {
    const std::vector<std::string>* strings = columns_[position]->strings();
    if (strings != nullptr) data->columns[position].strings = slice(*strings, rows);
  }
  return data;
}

void BatchBuilder::clear() {
  for (const auto& column : columns_) column->clear();
  reads_ = {};
  const MutexLock lock(mutex_);
  failed_ = {};
  replaced_.clear();
}

}  // namespace feedline
