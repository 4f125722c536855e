// What each kind of field implements. A FieldKind describes the kind, and makes a FieldProcessor
// for each such field of each stage, and a Surveyor for the survey that pipeline/survey.h
// describes. kinds.cpp lists the kinds.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.h"
#include "feedline/check.h"
#include "feedline/ops/decode.h"
#include "fields/column.h"
#include "fields/padding.h"
#include "fields/pixels/decoded_image.h"
#include "fields/workspace.h"
#include "scene/coordinates.h"
#include "scene/moves.h"

namespace feedline {

class Mixing;
class Partners;

/// What a sample's masks and boxes say of its first image.
struct Annotations {
  bool has_any = false;  ///< Whether there is a mask, or a box in any unit.
  std::optional<Size> mask_size = {};
  bool is_mask_turned = false;      ///< Whether its own EXIF orientation has turned it.
  std::span<const Box> boxes = {};  ///< Empty unless they are in pixels.
};

/// A picture's size as it is stored, and its EXIF orientation.
struct StoredSize {
  Size size;
  Orientation orientation = {};

  Size upright() const { return orientation.applied_to(size); }
};

/// What the surveyors have seen of one sample.
struct Observation {
  std::vector<StoredSize> images;
  std::optional<Size> stated_size;  ///< Value::expected_size() of the first image.
  Annotations annotations;
};

struct Conventions {
  DecodeOptions decoding;
  Pairing pairing = Pairing::kNone;
};

/// Gathers evidence from all the fields of one kind. A DataError skips the sample.
class Surveyor {
 public:
  virtual ~Surveyor() = default;

  virtual void observe(const Value& value, Observation& sample) = 0;
  /// Follows once all the fields of a sample are observed, if it has an image.
  virtual void weigh(const Observation& /*sample*/) {}
  /// Fills in what the user left unset. Throws ConfigError if the user must state it.
  virtual void conclude(Conventions& found) const = 0;
};

/// How a kind of field relates to the ops.
enum class FieldRole : std::uint8_t {
  kRunsOps,      ///< The ops are run on it, as on an image.
  kFollows,      ///< It moves with the first field that runs the ops, as a mask does.
  kRunsOwnOps,   ///< It has ops of its own, as a sound does, and the others leave it alone.
  kIndependent,  ///< The ops leave it alone, unless it is tied to the boxes.
};

/// What a stage's processors are made from.
struct StageSpec {
  Schema schema;
  std::string owner;  ///< Whose fields they are, for messages: "the source's".
  Decoding decoding = {};
  Pairing pairing = Pairing::kNone;
  std::vector<OpNode> ops = {};
  Layout layout = Layout::kNCHW;
  std::string gpus = {};           ///< The names of those that the outputs go to, if any.
  const Mixing* mixing = nullptr;  ///< Null unless the outputs are mixed.
  std::optional<BatchPadding> padding = {};
  /// What the ops make of the first image. Its processor sets this, and is made first.
  std::optional<ImageType> first_image = {};
  /// The ops that are not among `ops`, since they do not run on pixels.
  std::optional<OpNode> clip = {};
  std::vector<OpNode> audio_ops = {};
  bool channels_before_frames = false;
  /// If set, there are no ops, and the outputs are only for tally().
  bool inspects = false;

  std::int64_t count(FieldRole role) const;
  std::int64_t count(Kind kind) const { return std::ranges::count(schema, kind, &Field::kind); }
  std::string field_names() const;
};

/// One sample on its way through a stage, with what its processors tell each other.
struct RowContext {
  Sample& sample;
  std::uint64_t key;
  Workspace& workspace;
  RowSink& sink;
  DecodedImages decoded;
  Partners* partners = nullptr;  ///< Null unless some op takes any.
  Annotations annotations = {};
  std::optional<Size> first_size = {};  ///< The first image's as opened, if others may follow it.
};

/// Turns one field's values into outputs. For each sample, a stage calls check() on every field,
/// then prepare() on those that follow, and then write(). The constructor throws ConfigError, and
/// the other methods DataError. Workers share a processor, so it keeps nothing of a sample.
class FieldProcessor {
 public:
  /// `stage` must outlive the processor.
  FieldProcessor(const StageSpec& stage, std::size_t position);
  FieldProcessor(const FieldProcessor&) = delete;
  FieldProcessor& operator=(const FieldProcessor&) = delete;
  virtual ~FieldProcessor() = default;

  /// Appends its outputs to the stage's, and remembers where they are.
  void list_outputs(std::vector<Output>& all);
  std::size_t first_output() const { return first_output_; }

  /// Refuses a value that is not what the schema promised. By default that is an array.
  virtual void check(const Value& value) const { check_array(value, field_.dtype); }
  /// Puts into the workspace's scene whatever the ops must move.
  virtual void prepare(Value& /*value*/, RowContext& /*row*/) const {}
  /// Runs the ops, or for other roles writes the field as the first image's ops have left it.
  virtual void write(const Value& value, RowContext& row) const = 0;

  /// Returns its lines of explain(). `last_pass` says where the outputs go.
  virtual std::string explain(const std::string& /*last_pass*/) const { return describe(""); }
  /// Adds a value to the counts of check(), given the first output of write() without ops.
  virtual void tally(const Value& /*value*/, std::span<const std::byte> /*written*/,
                     const Shape& /*shape*/, CheckReport& /*report*/) const {}

 protected:
  /// Adds an output that is like `field`, but ragged if it is tied to the boxes.
  Output& add_output(Field field, ColumnFactory make_column);
  /// Returns the memory for the first output, at the workspace's shape.
  std::byte* reserve(RowContext& row) const {
    return row.sink.reserve(first_output_, row.workspace.shape);
  }
  /// Returns a line with the first output's type and shape, and then `remark`.
  std::string describe(std::string_view remark) const;

  /// Whether this is the first field of the schema that passes `test`.
  bool is_first(bool (*test)(const Field&)) const {
    return std::ranges::find_if(stage_.schema, test) == stage_.schema.begin() + position_;
  }

  void check_array(const Value& value, DType dtype) const;
  /// These throw a message that names the field.
  [[noreturn]] void refuse_field(const std::string& why) const;
  [[noreturn]] void refuse_value(const std::string& why) const;

  const StageSpec& stage_;
  const std::size_t position_;
  const Field& field_;
  std::vector<Output> outputs_;
  std::size_t first_output_ = 0;
};

struct FieldKind {
  std::string_view name;    ///< As in Python: "image".
  std::string_view phrase;  ///< For messages: "an image".
  FieldRole role;
  std::unique_ptr<FieldProcessor> (*make_processor)(StageSpec& stage, std::size_t position);
  /// Null if the survey has nothing to learn from this kind.
  std::unique_ptr<Surveyor> (*make_surveyor)(const DecodeOptions& stated) = nullptr;
  /// The fewest axes of a field that has a row for each box. Zero if none can have.
  std::size_t axes_per_box = 0;
};

/// Makes a T, for either of FieldKind's factories.
template <typename T, typename Base, typename... Arguments>
std::unique_ptr<Base> make_as(Arguments... arguments) {
  return std::make_unique<T>(arguments...);
}

const FieldKind& traits_of(Kind kind);

/// Whether `shape` has `pattern`'s extents, wherever those do not vary.
bool matches(const Shape& shape, const Shape& pattern);

/// Whether a schema may give this as the height or the width of an image or a mask.
constexpr bool is_side(std::int64_t side) {
  return side == kVarying || is_possible_side(side);
}

/// Says what is wrong if the extents at `axis` and after it are no picture's height and width.
std::optional<std::string> find_size_fault(const Shape& shape, std::size_t axis);

/// Counts how often each integer occurs.
void count_integers(std::span<const std::byte> bytes, DType dtype,
                    std::map<std::int64_t, std::int64_t>& counts);

}  // namespace feedline
