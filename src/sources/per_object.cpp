#include "feedline/sources/per_object.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <string_view>

#include "core/text.h"
#include "feedline/detail/waiting.h"
#include "feedline/sources/concat.h"
#include "feedline/sources/subset.h"
#include "io/progress.h"
#include "sources/digest.h"
#include "sources/indexing.h"
#include "sources/part.h"

namespace feedline {
namespace {

bool has_row_for_each_box(const Field& field) {
  return field.per_box || field.kind == Kind::kBoxes;
}

bool holds_poses(const Field& field) {
  return field.kind == Kind::kKeypoints && field.per_box;
}

/// -1 unless it is an array with an axis.
std::int64_t count_rows(const Value& value) {
  return value.form() == Value::Form::kArray && !value.shape().empty() ? value.shape()[0] : -1;
}

template <typename T>
std::span<const T> numbers_in_row(const Value& value, std::int64_t row) {
  const std::size_t length = value.bytes().size() / sizeof(T) / value.shape()[0];
  return {reinterpret_cast<const T*>(value.bytes().data()) + row * length, length};
}

/// As the loader reads them: NaN, (-1, -1) and a visibility up to 0 mark a missing point.
std::int64_t count_keypoints(std::span<const float> numbers, std::size_t width) {
  std::int64_t count = 0;
  for (std::size_t at = 0; at + width <= numbers.size(); at += width) {
    const bool is_marked = width == 3 ? numbers[at + 2] <= 0 : numbers[at] == -1;
    count += !is_marked && !std::isnan(numbers[at] + numbers[at + 1]);
  }
  return count;
}

void summarize_row(const Field& field, const Value& value, std::int64_t row,
                   ObjectSummary& object) {
  const std::string_view name = std::string_view(field.name).substr(field.name.rfind('.') + 1);
  const auto is_zero = [](std::byte byte) { return byte == std::byte{0}; };
  const std::span<const std::byte> bytes = numbers_in_row<std::byte>(value, row);
  if (field.kind == Kind::kBoxes) {
    // Their format is not known yet. Zeros pad an array in any.
    object.is_empty = std::ranges::all_of(bytes, is_zero);
  } else if (holds_poses(field)) {
    object.keypoints +=
        count_keypoints(numbers_in_row<float>(value, row), value.shape().back() == 2 ? 2 : 3);
  } else if (name == "crowd" || name == "iscrowd") {
    object.is_crowd = !std::ranges::all_of(bytes, is_zero);
  } else if (field.kind == Kind::kLabel && value.dtype() == DType::kInt64 &&
             bytes.size() == sizeof(object.label) && (object.label < 0 || name == "labels")) {
    std::memcpy(&object.label, bytes.data(), bytes.size());
  }
}

/// Nothing for a bad sample.
std::optional<std::vector<ObjectSummary>> read_objects(const Source& source, const Schema& schema,
                                                       std::int64_t index) try {
  Sample sample(schema);
  source.read(index, sample);
  const auto boxes = std::ranges::find(schema, Kind::kBoxes, &Field::kind);
  const std::int64_t count = count_rows(sample[boxes - schema.begin()]);
  if (count < 0) return std::nullopt;
  std::vector<ObjectSummary> objects(count);
  for (std::size_t at = 0; at < schema.size(); ++at) {
    if (!has_row_for_each_box(schema[at])) continue;
    if (count_rows(sample[at]) != count) return std::nullopt;
    for (std::int64_t row = 0; row < count; ++row) {
      summarize_row(schema[at], sample[at], row, objects[row]);
    }
  }
  return objects;
} catch (const StorageError&) {
  throw;
} catch (const DataError&) {
  return std::nullopt;
}

/// Nothing unless the source, or the one inside it that has this sample, is an ObjectLister.
// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than reading a sample does.
std::optional<std::vector<ObjectSummary>> listed_objects(const Source& source, std::int64_t index) {
  if (const auto* lister = dynamic_cast<const ObjectLister*>(&source))
    return lister->objects(index);
  if (const auto* subset = dynamic_cast<const Subset*>(&source)) {
    return listed_objects(*subset->source(), subset->indices()[index]);
  }
  if (const auto* chain = dynamic_cast<const Concat*>(&source)) {
    for (const AnySource& part : chain->sources()) {
      if (index < part->size()) return listed_objects(*part, index);
      index -= part->size();
    }
  }
  return std::nullopt;
}

void keep_row(Value& value, std::int64_t row) {
  const std::span<const std::byte> given = numbers_in_row<std::byte>(value, row);
  const std::vector<std::byte> kept(given.begin(), given.end());
  Shape shape = value.shape();
  shape[0] = 1;
  std::ranges::copy(kept, value.allocate(value.dtype(), shape).begin());
}

}  // namespace

struct PerObject::Listing {
  /// For a sample that could not be read. It stays as one object, and is reported at its batch.
  static constexpr std::int64_t kUnknown = -1;

  Listing(const Source& source, const PerObjectOptions& options);

  void add(std::int64_t index, std::int64_t row, std::int64_t label) {
    indices.push_back(index);
    rows.push_back(row);
    labels.push_back(label);
  }

  Schema schema;                     // The source's.
  std::vector<std::int64_t> counts;  // Of the boxes in each of the source's samples.
  std::vector<std::int64_t> indices;
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> labels;
  std::uint64_t fingerprint = 0;
};

PerObject::Listing::Listing(const Source& source, const PerObjectOptions& options)
    : schema(source.schema()) {
  if (std::ranges::count(schema, Kind::kBoxes, &Field::kind) == 0) {
    throw ConfigError("PerObject needs a source with boxes, and this one has none");
  }
  if (options.min_keypoints < 0) throw ConfigError("PerObject: min_keypoints must not be negative");
  const int least_keypoints = std::ranges::any_of(schema, holds_poses) ? options.min_keypoints : 0;
  ProgressLine progress("listing objects");
  for (std::int64_t index = 0, size = source.size(); index < size; ++index) {
    std::optional<std::vector<ObjectSummary>> objects = listed_objects(source, index);
    if (!objects) {
      detail::ContextScope::current().check_cancelled();
      progress.report(0, index, size);
      objects = read_objects(source, schema, index);
    }
    counts.push_back(objects ? std::ssize(*objects) : kUnknown);
    if (!objects) {
      add(index, 0, -1);
      continue;
    }
    for (std::int64_t row = 0; row < counts.back(); ++row) {
      const ObjectSummary& object = (*objects)[row];
      if (object.is_empty || (object.is_crowd && !options.crowds)) continue;
      if (object.keypoints >= least_keypoints) add(index, row, object.label);
    }
  }
  if (indices.empty()) {
    throw ConfigError(
        concat("PerObject found no object", options.crowds ? "" : " that is no crowd",
               least_keypoints > 0 ? concat(", with min_keypoints=", least_keypoints) : ""));
  }
  if (std::ranges::min(labels) < 0) labels.clear();
  fingerprint = Digest()
                    .add(source)
                    .add(std::as_bytes(std::span(indices)))
                    .add(std::as_bytes(std::span(rows)))
                    .add("per object")
                    .value();
}

PerObject::PerObject(const AnySource& source, const PerObjectOptions& options)
    : source_(source),
      traits_(traits_of_part("PerObject", *source)),
      listing_(std::make_shared<Listing>(*source, options)) {}

PerObject PerObject::with_source(const AnySource& source) const {
  if (source->size() != source_->size() || source->schema() != listing_->schema) {
    throw ConfigError("PerObject::with_source() needs a source of the same size and fields");
  }
  PerObject copy = *this;
  copy.source_ = source;
  copy.traits_ = traits_of_part("PerObject", *source);
  return copy;
}

const std::vector<std::int64_t>& PerObject::indices() const {
  return listing_->indices;
}

const std::vector<std::int64_t>& PerObject::rows() const {
  return listing_->rows;
}

Schema PerObject::schema() const {
  Schema schema = listing_->schema;
  for (Field& field : schema) {
    if (has_row_for_each_box(field) && !field.shape.empty()) field.shape[0] = kVarying;
  }
  return schema;
}

ReadStatus PerObject::try_read(std::int64_t index, Sample& sample,
                               const ReadContext& context) const {
  const std::int64_t whole = inner(index);
  const Schema& schema = listing_->schema;
  Sample own = sample.part(0, schema);
  if (source_->try_read(whole, own, context) == ReadStatus::kWouldWait) {
    return ReadStatus::kWouldWait;
  }
  const std::int64_t count = listing_->counts[whole];
  if (count == Listing::kUnknown) {
    throw DataError(
        "when PerObject was made, it could not be read, or its rows did not match its boxes");
  }
  for (std::size_t at = 0; at < schema.size(); ++at) {
    // A second try of a read may find one row left from the first.
    if (!has_row_for_each_box(schema[at]) || count_rows(own[at]) == 1) continue;
    if (count_rows(own[at]) != count) {
      throw DataError(concat("it had ", count, " boxes when PerObject was made, and its \"",
                             schema[at].name, "\" no longer has a row for each"));
    }
    keep_row(own[at], listing_->rows[index]);
  }
  return ReadStatus::kDone;
}

std::vector<std::int64_t> PerObject::labels() const {
  return listing_->labels;
}

std::uint64_t PerObject::fingerprint() const {
  return listing_->fingerprint;
}

std::int64_t PerObject::inner(std::int64_t index) const {
  check_index(index, size());
  return listing_->indices[index];
}

}  // namespace feedline
