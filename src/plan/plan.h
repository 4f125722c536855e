#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plan/detour.h"
#include "plan/mixing.h"
#include "plan/stage.h"
#include "plan/survey.h"

namespace feedline {

/// What happens to each sample between the source and the batch. Immutable, and free of threads
/// and of I/O but for its examples: any number of workers run it at once, each with its own
/// Workspace.
class Plan {
 public:
  /// `gpus` names the devices that batches go to, and is empty for the host. `indexes` must outlive
  /// the plan, or be null to decode without seeking. `read_example` is used only here, and only
  /// for a SampleOp. `read_surveyed` gives the samples that show the data set's conventions, and
  /// must stay valid. Throws ConfigError.
  Plan(Schema schema, const std::vector<AnyOp>& ops, Layout layout, std::string gpus,
       IndexStore* indexes = nullptr, const ExampleReader& read_example = {},
       const ExampleReader& read_surveyed = {});

  /// The source's.
  const Schema& schema() const { return schema_; }
  const std::vector<Output>& outputs() const { return last_stage_->outputs(); }
  /// Whether each of the source's fields is copied as it is, at a fixed size.
  bool copies_rows() const { return copies_rows_; }

  /// Throws ConfigError if the ops draw a size for each image, so that no two can share a batch.
  void expect_batches_of(std::int64_t rows) const;

  /// No value of `sample` may still be a location. Throws DataError, or what an op throws.
  void run(Sample& sample, std::uint64_t key, Workspace& workspace, RowSink& sink,
           DecodedImages decoded = {}) const;

  /// Whether run() gives the same results from decode_images() as from the files.
  bool takes_decoded_images() const { return takes_decoded_images_; }
  /// What run() takes as `decoded`; nothing if that would be more than `most_bytes`. Throws
  /// DataError if an image cannot be decoded whole, though some of its crops may be sound.
  std::optional<std::vector<std::optional<DecodedImage>>> decode_images(Sample& sample,
                                                                        std::size_t most_bytes,
                                                                        Workspace& workspace) const;
  /// Throws as decode_images(), and keeps no pixels.
  void verify_images(Sample& sample, Workspace& workspace) const;

  /// One of the mixing ops, which all agree on classes and label field; null if there is none. It
  /// applies to every image output. Labels are still written as class numbers.
  const MixOp* mixer() const { return mixing_ ? &mixing_->op() : nullptr; }
  /// A batch's mix, unless a choice skips it. `key` is that of its first row.
  std::optional<Mix> draw_mix(Size image, std::uint64_t key) const {
    return mixing_ ? mixing_->draw(image, key) : std::nullopt;
  }

  std::string explain() const;

 private:
  void learn_output(Detour& detour, const ExampleReader& read_example);
  /// Runs the first `count` detours, and returns the last one's result.
  Sample& run_detours(std::size_t count, Sample& sample, std::uint64_t key, Workspace& workspace,
                      DecodedImages decoded = {}) const;

  Schema schema_;
  std::unique_ptr<WhiteGuesser> white_guesser_;
  Decoding decoding_;
  std::deque<Detour> detours_;
  std::unique_ptr<const Stage> last_stage_;
  std::optional<Mixing> mixing_;
  bool copies_rows_ = false;
  bool takes_decoded_images_ = false;
};

}  // namespace feedline
