#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/stage.h"
#include "pipeline/survey.h"

namespace feedline {

class WhiteGuesser;

/// What happens to each sample between the source and the batch: a list of ops, checked and cut
/// into stages. It is immutable, and reads nothing but its examples. Any number of workers run it
/// at once, each with its own Workspace.
class Pipeline {
 public:
  /// For inspection there is no op but Decode, and videos and sounds are decoded whole.
  enum class Purpose : std::uint8_t { kLoading, kInspection };

  /// `gpus` names the devices that batches go to, and is empty for the host. `indexes` must outlive
  /// the pipeline, or be null to decode without seeking. `read_example` is used only here, and only
  /// for a SampleOp. `read_surveyed` gives the samples that show the data set's conventions, and
  /// must stay valid. Throws ConfigError.
  Pipeline(Schema schema, const std::vector<AnyOp>& ops, Layout layout, std::string gpus,
           IndexStore* indexes = nullptr, const ExampleReader& read_example = {},
           const ExampleReader& read_surveyed = {}, Purpose purpose = Purpose::kLoading);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  /// Returns the source's schema.
  const Schema& schema() const { return schema_; }
  const Stage& last_stage() const { return *last_stage_; }
  /// Returns what run() writes.
  const std::vector<Output>& outputs() const { return last_stage_->outputs(); }
  /// Returns all of a batch's columns, which begin with outputs() and end with "valid".
  const std::vector<Output>& batch_outputs() const { return batch_outputs_; }
  /// Whether each of the source's fields is copied as it is, at a fixed size.
  bool copies_rows() const { return copies_rows_; }

  /// Throws ConfigError if the ops draw a size for each image, so that no two can share a batch.
  void expect_batches_of(std::int64_t rows) const;

  /// No value of `sample` may still be a location. Throws DataError, or what an op throws.
  void run(Sample& sample, std::uint64_t key, Workspace& workspace, RowSink& sink,
           DecodedImages decoded = {}) const;

  /// Whether run() gives the same results from decode_images() as from the files.
  bool takes_decoded_images() const { return can_decode_ahead(schema_, decoding_); }
  /// Returns what run() takes as `decoded`: see decode_ahead().
  auto decode_images(Sample& sample, std::size_t most_bytes, Workspace& workspace) const {
    return decode_ahead(sample, most_bytes, decoding_, workspace.decoding);
  }
  void verify_images(Sample& sample, Workspace& workspace) const {
    verify_files(sample, decoding_, workspace.decoding);
  }

  std::string explain() const;

 private:
  struct SampleStage;

  void learn_output(SampleStage& last, const ExampleReader& read_example) const;
  /// Runs the first `count` of sample_stages_, and returns the last one's result.
  Sample& run_sample_stages(std::size_t count, Sample& sample, std::uint64_t key,
                            Workspace& workspace, DecodedImages decoded = {}) const;

  Schema schema_;
  Survey survey_;
  std::unique_ptr<WhiteGuesser> white_guesser_;
  Decoding decoding_;
  std::unique_ptr<const Mixing> mixing_;
  std::vector<std::unique_ptr<SampleStage>> sample_stages_;
  std::optional<Stage> last_stage_;
  std::vector<Output> batch_outputs_;
  bool copies_rows_ = false;
};

/// Returns the first of the ops that works on a whole batch, or null.
const Op* find_batch_op(const std::vector<AnyOp>& ops);

}  // namespace feedline
