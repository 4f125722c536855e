#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fields/image/partners.h"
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

  /// Whether some op combines a sample with others.
  bool takes_partners() const { return takes_partners_; }
  /// Returns the key of each other sample that the one with `key` needs. Throws what an op throws.
  std::vector<std::uint64_t> partner_keys(std::uint64_t key, std::int64_t epoch) const;

  /// No value of `sample`, or of a partner, may still be a location. `partners` may be null unless
  /// takes_partners(). Throws DataError, or what an op throws.
  void run(Sample& sample, std::uint64_t key, Workspace& workspace, RowSink& sink,
           DecodedImages decoded = {}, Partners* partners = nullptr) const;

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
  const Stage& stage(std::size_t at) const;

  // These take a row with the source's sample, and run all the stages before the one at `at` too.
  /// Returns the row as that stage takes it.
  RowContext reach_stage(std::size_t at, const RowContext& row) const;
  void run_stage(std::size_t at, const RowContext& row) const;
  /// Writes what the SampleOp after that stage is given. It does not use the row's sink.
  void write_input(std::size_t at, const RowContext& row, Sample& input) const;

  /// These append the keys of the partners that run_stage() and write_input() need.
  void list_for_stage(std::size_t at, std::uint64_t key, std::int64_t epoch,
                      std::vector<std::uint64_t>& keys) const;
  void list_for_input(std::size_t at, std::uint64_t key, std::int64_t epoch,
                      std::vector<std::uint64_t>& keys) const;

  Schema schema_;
  Survey survey_;
  std::unique_ptr<WhiteGuesser> white_guesser_;
  Decoding decoding_;
  std::unique_ptr<const Mixing> mixing_;
  std::vector<std::unique_ptr<SampleStage>> sample_stages_;
  std::optional<Stage> last_stage_;
  std::vector<Output> batch_outputs_;
  bool copies_rows_ = false;
  bool takes_partners_ = false;
};

/// Returns the first of the ops that works on a whole batch or on several samples, or null.
const Op* find_batch_op(const std::vector<AnyOp>& ops);

}  // namespace feedline
