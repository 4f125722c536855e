#include "cpp/model.h"

#include <algorithm>
#include <numeric>

namespace feedline::test {

Model::Model(std::int64_t samples, bool is_shuffled, const LoaderOptions& options)
    : samples_(samples),
      is_shuffled_(is_shuffled),
      batch_size_(options.batch_size),
      rank_(options.rank.value()),
      world_size_(options.world_size.value()),
      last_batch_(options.last_batch),
      max_errors_(options.max_errors.value_or(10)) {}

int Model::add_pass() {
  passes_.push_back(Stage::kUnstarted);
  return static_cast<int>(passes_.size()) - 1;
}

Model::Expectation Model::ask(int pass) {
  Stage& stage = passes_[pass];
  if (stage == Stage::kOver) return {Answer::kEnd};
  if (is_closed_) return {Answer::kClosed};
  if (stage == Stage::kReplaced) return {Answer::kReplaced};
  if (stage == Stage::kUnstarted) {
    const bool abandons = !resumes_ && !only_looked() && has_batch(at_);
    if (abandons && !pin_ && is_shuffled_ && world_size_ > 1) return {Answer::kUnpinned};
    end_live_pass(Stage::kReplaced);
    const Place next = start();
    repeats_a_look_ = only_looked() && next == began_at_;
    at_ = began_at_ = next;
    batches_in_pass_ = 0;
    stage = has_batch(at_) ? Stage::kLive : Stage::kOver;
    resumes_ = is_pin_news_ = false;
    pin_.reset();
    errors_in_pass_ = 0;
  }
  return batch_at(at_);
}

bool Model::deliver(std::int64_t replacements) {
  is_pin_news_ = false;
  ++batches_in_pass_;
  for (const std::int64_t rows : shares_at(at_)) at_.cursor += rows;
  if (!has_batch(at_)) {
    at_.cursor = samples_;
    end_live_pass(Stage::kOver);
  }
  errors_in_pass_ += replacements;
  return replacements == 0 || errors_in_pass_ <= max_errors_;
}

void Model::abandon(int pass) {
  passes_[pass] = Stage::kOver;
}

Model::Expectation Model::peek() const {
  if (is_closed_) return {Answer::kClosed};
  return batch_at(std::count(passes_.begin(), passes_.end(), Stage::kLive) > 0 ? at_ : start());
}

void Model::set_epoch(std::int64_t epoch) {
  pin_ = epoch;
  is_pin_news_ = true;
}

void Model::restore(Place place) {
  end_live_pass(Stage::kReplaced);
  if (pin_ != place.epoch) pin_.reset();
  at_ = place;
  resumes_ = true;
  is_pin_news_ = false;
}

bool Model::has_batch(Place place) const {
  return place.cursor + (last_batch_ == LastBatch::kDrop ? step() : 1) <= samples_;
}

std::vector<std::int64_t> Model::shares_at(Place place) const {
  const std::int64_t left = samples_ - place.cursor;
  std::int64_t rows = step();
  if (last_batch_ == LastBatch::kShort && left < step() + world_size_) {
    const bool is_evened = left > step() && batch_size_ > 1;
    rows = is_evened ? (left + 1) / 2 : std::clamp(left, world_size_, step());
  }
  std::vector<std::int64_t> shares(world_size_);
  for (std::int64_t row = 0; row < rows; ++row) ++shares[row % world_size_];
  return shares;
}

Model::Expectation Model::batch_at(Place place) const {
  if (!has_batch(place)) return {Answer::kEnd};
  const std::vector<std::int64_t> shares = shares_at(place);
  return {Answer::kBatch, place.epoch,
          std::accumulate(shares.begin(), shares.begin() + rank_, place.cursor), shares[rank_]};
}

bool Model::only_looked() const {
  return world_size_ > 1 && !resumes_ && batches_in_pass_ < 2 && has_batch(at_) && !repeats_a_look_;
}

Model::Place Model::start() const {
  if (only_looked() && pin_.value_or(began_at_.epoch) == began_at_.epoch) return began_at_;
  if (resumes_ && (pin_ ? *pin_ == at_.epoch : has_batch(at_))) return at_;
  return {pin_.value_or(at_.epoch + 1), 0};
}

void Model::end_live_pass(Stage stage) {
  std::replace(passes_.begin(), passes_.end(), Stage::kLive, stage);
}

}  // namespace feedline::test
