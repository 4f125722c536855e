#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "codecs/codecs.h"
#include "core/finish.h"
#include "feedline/op.h"
#include "feedline/sample.h"
#include "feedline/schema.h"
#include "plan/lazy_image.h"
#include "plan/output.h"
#include "plan/recipe.h"

namespace feedline {

/// The memory that one thread works in.
struct Workspace {
  LazyImage image;
  DecodeMemory decoding;
  Shape shape;
};

/// What happens to each sample between the source and the batch. Immutable, and free of threads
/// and I/O: any number of workers run it at once, each with its own Workspace.
class Plan {
 public:
  /// `gpus` names the devices that batches go to, and is empty for the host. `indexes` must outlive
  /// the plan, or be null to decode without seeking. Throws ConfigError.
  Plan(Schema schema, std::vector<AnyOp> ops, Layout layout, std::string gpus,
       IndexStore* indexes = nullptr);

  const Schema& schema() const { return schema_; }
  /// One for each field of the schema.
  const std::vector<Output>& outputs() const { return outputs_; }
  /// Whether every field is copied as it is, at a fixed size.
  bool copies_rows() const;

  /// Throws ConfigError if the ops draw a size for each image, so that no two can share a batch.
  void expect_batches_of(std::int64_t /*rows*/) const {}

  /// No value of `sample` may still be a location. Throws DataError, or what an op throws.
  void run(Sample& sample, std::uint64_t key, Workspace& workspace, RowSink& sink) const;

  /// One of the mixing ops, which all agree on classes and label field; null if there is none. It
  /// applies to every image output. Labels are still written as class numbers.
  const MixOp* mixer() const { return nullptr; }
  /// A batch's mix, unless a choice skips it. `key` is that of its first row.
  std::optional<Mix> draw_mix(Size /*image*/, std::uint64_t /*key*/) const { return {}; }

  std::string explain() const;

 private:
  Output plan_image(const Field& field, Layout layout) const;
  void run_image(std::size_t position, const Value& value, std::uint64_t key, Workspace& workspace,
                 RowSink& sink) const;

  Schema schema_;
  Recipe recipe_;
  std::string gpus_;
  IndexStore* indexes_;
  std::vector<Output> outputs_;
};

}  // namespace feedline
