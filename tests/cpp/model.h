// The documented rules for which batch comes next, stated apart from the library's own code.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "feedline/options.h"

namespace feedline::test {

/// What one loader must do. It knows positions, and nothing of the samples that stand at them.
class Model {
 public:
  struct Place {
    std::int64_t epoch = 0;
    std::int64_t cursor = 0;

    bool operator==(const Place&) const = default;
  };

  enum class Answer : std::uint8_t { kBatch, kEnd, kReplaced, kClosed, kUnpinned };
  struct Expectation {
    Answer answer;
    // Of a batch.
    std::int64_t epoch = 0;
    std::int64_t first_position = 0;
    std::int64_t rows = 0;
  };

  Model(std::int64_t samples, bool is_shuffled, const LoaderOptions& options);

  /// As Loader::epoch. Passes are numbered from zero.
  int add_pass();
  /// What Epoch::next gives. Its batch is consumed only by deliver().
  Expectation ask(int pass);
  /// Of the batch just asked for, with so many replacements. False if those are too many.
  bool deliver(std::int64_t replacements);
  void abandon(int pass);
  Expectation peek() const;

  void set_epoch(std::int64_t epoch);
  std::int64_t next_epoch() const { return start().epoch; }
  Place save() const { return is_pin_news_ ? start() : at_; }
  void restore(Place place);
  void close() { is_closed_ = true; }
  bool is_closed() const { return is_closed_; }

 private:
  enum class Stage : std::uint8_t { kUnstarted, kLive, kOver, kReplaced };

  std::int64_t step() const { return batch_size_ * world_size_; }
  bool has_batch(Place place) const;
  /// How many rows each rank gets.
  std::vector<std::int64_t> shares_at(Place place) const;
  Expectation batch_at(Place place) const;
  bool only_looked() const;
  Place start() const;
  void end_live_pass(Stage stage);

  std::int64_t samples_;
  bool is_shuffled_;
  std::int64_t batch_size_;
  std::int64_t rank_;
  std::int64_t world_size_;
  LastBatch last_batch_;
  std::int64_t max_errors_;

  std::vector<Stage> passes_;
  Place at_;
  bool resumes_ = true;  // No pass has begun since construction or the last restore.
  Place began_at_;
  std::int64_t batches_in_pass_ = 0;
  bool repeats_a_look_ = false;
  std::optional<std::int64_t> pin_;
  bool is_pin_news_ = false;  // Nothing has moved since.
  std::int64_t errors_in_pass_ = 0;
  bool is_closed_ = false;
};

}  // namespace feedline::test
