#include "cpp/model.h"

#include <algorithm>

namespace feedline::test {

Model::Model(std::int64_t samples, const LoaderOptions& options)
    : samples_(samples),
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
    end_live_pass(Stage::kReplaced);
    at_ = start();
    stage = has_batch(at_) ? Stage::kLive : Stage::kOver;
    resumes_ = is_pin_news_ = false;
    pin_.reset();
    errors_in_pass_ = 0;
  }
  return batch_at(at_);
}

bool Model::deliver(std::int64_t replacements) {
  is_pin_news_ = false;
  at_.cursor += step();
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

Model::Expectation Model::batch_at(Place place) const {
  if (!has_batch(place)) return {Answer::kEnd};
  std::int64_t rows = batch_size_;
  while (last_batch_ == LastBatch::kShort && place.cursor + (rows - 1) * world_size_ >= samples_) {
    --rows;
  }
  return {Answer::kBatch, place.epoch, place.cursor + rank_ * rows, rows};
}

Model::Place Model::start() const {
  if (resumes_ && (pin_ ? *pin_ == at_.epoch : has_batch(at_))) return at_;
  return {pin_.value_or(at_.epoch + 1), 0};
}

void Model::end_live_pass(Stage stage) {
  std::replace(passes_.begin(), passes_.end(), Stage::kLive, stage);
}

}  // namespace feedline::test
