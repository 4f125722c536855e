#include "feedline/sources/tar_shards.h"

#include <algorithm>
#include <cstring>

#include "core/text.h"
#include "feedline/detail/field_names.h"
#include "feedline/random.h"
#include "io/remote/store.h"
#include "sources/indexing.h"
#include "sources/opening.h"
#include "sources/tar/fields.h"
#include "sources/tar/grouping.h"
#include "sources/tar/sample_reader.h"
#include "sources/tar/shard_paths.h"

namespace feedline {
namespace {

/// Its type and shape are the first sample's. The first extent varies if the members' sizes do.
Field array_field(const TarField& field, const Shards& shards) {
  Value first;
  std::uint32_t size = 0;
  bool varies = false;
  for (const auto& shard : shards) {
    for (std::int64_t sample = 0; sample < shard->index().size() && !varies; ++sample) {
      try {
        TarSampleReader reader(*shard, sample);
        const TarMember* member = reader.find(field);
        if (member == nullptr) continue;
        if (size == 0) {
          reader.read(field, first);
          size = member->size;
        }
        varies = member->size != size;
      } catch (const DataError& error) {
        refuse_to_open(concat(shard->name(), ":", shard->index().key(sample)), error);
      }
    }
  }
  Shape shape = first.shape();
  if (varies && !shape.empty()) shape.front() = kVarying;
  return Field::array(field.name, first.dtype(), shape);
}

/// A .npy member may be a stack, with a mask for each object.
Field mask_field(const TarField& field, const Shards& shards) {
  if (last_part(field.extensions.front()) != "npy") return Field::mask(field.name);
  const Field stored = array_field(field, shards);
  if (stored.shape.size() != 3 || stored.shape.back() == 1) return Field::mask(field.name);
  const DType dtype = stored.dtype == DType::kBool ? DType::kUInt8 : stored.dtype;
  return Field::mask(field.name, dtype, {kVarying, kVarying, kVarying});
}

Field to_field(const TarField& field, const Shards& shards) {
  switch (*field.kind) {
    case Kind::kImage: return Field::image(field.name);
    case Kind::kMask: return mask_field(field, shards);
    case Kind::kBoxes: return Field::boxes(field.name);
    case Kind::kLabel: return Field::label(field.name);
    case Kind::kArray: return array_field(field, shards);
    default: return {field.name, *field.kind};
  }
}

/// Has `labels`, `masks` and their like lose the rows of the boxes that an op drops.
void tie_to_boxes(std::span<const TarField> fields, const Shards& shards, Schema& schema) {
  const auto boxes = std::ranges::find(fields, Kind::kBoxes, &TarField::kind);
  if (boxes == fields.end()) return;
  const std::int64_t rows = array_field(*boxes, shards).shape.front();
  for (Field& field : schema) {
    const bool has_rows =
        field.kind == Kind::kMask
            ? field.shape.size() == 3
            : field.kind == Kind::kArray && !field.shape.empty() &&
                  (field.shape.front() == rows || field.shape.front() == kVarying);
    if (!has_rows || !detail::is_named_per_box(field.name)) continue;
    field.shape.front() = kVarying;
    field.per_box = true;
  }
}

std::int64_t label_of(TarSampleReader reader, const TarField& field, Value& value) try {
  if (reader.find(field) == nullptr) return -1;
  reader.read(field, value);
  std::int64_t label = 0;
  std::memcpy(&label, value.bytes().data(), sizeof(label));
  return label;
} catch (const StorageError&) {
  throw;
} catch (const DataError&) {
  return -1;  // A bad sample is reported at its batch.
}

}  // namespace

struct TarShards::Catalog {
  Catalog(const std::vector<std::string>& patterns, const TarShardsOptions& options)
      : store(RemoteOptions::of(options)), indexer(options.cache_dir) {
    shards = open_shards(find_shards(patterns, store), store, indexer);
    separate_samples(options.fields, shards);
    fields = choose_fields(options, shards);
    for (const TarField& field : fields) schema.push_back(to_field(field, shards));
    tie_to_boxes(fields, shards, schema);
    for (const auto& shard : shards) {
      samples.append(shard->index().size());
      fingerprint = derive_key(fingerprint, shard->index().fingerprint());
    }
    indexer.tidy_up();
  }

  RemoteStore store;
  ShardIndexer indexer;
  Shards shards;
  std::vector<TarField> fields;
  Schema schema;
  PartIndex samples;
  std::uint64_t fingerprint = 0;
};

TarShards::TarShards(const std::vector<std::string>& shards, const TarShardsOptions& options)
    : catalog_(std::make_shared<Catalog>(shards, options)) {}

std::vector<std::string> TarShards::shards() const {
  std::vector<std::string> names;
  for (const auto& shard : catalog_->shards) names.push_back(shard->name());
  return names;
}

std::int64_t TarShards::size() const {
  return catalog_->samples.size();
}

Schema TarShards::schema() const {
  return catalog_->schema;
}

SourceTraits TarShards::traits() const {
  return {.is_slow = std::ranges::any_of(catalog_->shards, &Shard::is_remote)};
}

ReadStatus TarShards::try_read(std::int64_t index, Sample& sample,
                               const ReadContext& context) const {
  const PartIndex::Place place = catalog_->samples.find(index);
  const Shard& shard = *catalog_->shards[place.part];
  TarSampleReader reader(shard, place.index, context);
  if (shard.is_remote() && !reader.read_together(catalog_->fields)) return ReadStatus::kWouldWait;
  for (std::size_t field = 0; field < catalog_->fields.size(); ++field) {
    if (!reader.read(catalog_->fields[field], sample[field])) return ReadStatus::kWouldWait;
  }
  return ReadStatus::kDone;
}

void TarShards::discard(std::int64_t index) const {
  const PartIndex::Place place = catalog_->samples.find(index);
  const Shard& shard = *catalog_->shards[place.part];
  if (shard.is_remote()) TarSampleReader(shard, place.index).discard(catalog_->fields);
}

std::string TarShards::name(std::int64_t index) const {
  const PartIndex::Place place = catalog_->samples.find(index);
  const Shard& shard = *catalog_->shards[place.part];
  return concat(shard.name(), ":", shard.index().key(place.index));
}

std::vector<std::int64_t> TarShards::labels() const {
  const auto field = std::ranges::find(catalog_->fields, "label", &TarField::name);
  if (field == catalog_->fields.end() || field->kind != Kind::kLabel) return {};
  std::vector<std::int64_t> labels;
  labels.reserve(size());
  Value value;
  for (const auto& shard : catalog_->shards) {
    for (std::int64_t sample = 0; sample < shard->index().size(); ++sample) {
      labels.push_back(label_of({*shard, sample}, *field, value));
    }
  }
  return labels;
}

std::uint64_t TarShards::fingerprint() const {
  return catalog_->fingerprint;
}

}  // namespace feedline
