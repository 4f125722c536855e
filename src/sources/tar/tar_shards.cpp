#include "feedline/sources/tar_shards.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <span>
#include <string>

#include "core/media_file.h"
#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/detail/field_names.h"
#include "feedline/random.h"
#include "feedline/sample.h"
#include "io/open.h"
#include "sources/arrays/npy.h"
#include "sources/arrays/numbers.h"
#include "sources/indexing.h"
#include "sources/plain_text.h"
#include "sources/tar/fields.h"
#include "sources/tar/grouping.h"
#include "sources/tar/shard.h"
#include "sources/tar/shard_paths.h"

namespace feedline {
namespace {

std::string_view text_of(const Value& value) {
  return {reinterpret_cast<const char*>(value.bytes().data()), value.bytes().size()};
}

void parse_label(const std::string& extension, Value& value) {
  constexpr std::size_t kShown = 40;
  const std::optional<Number> number = parse_number(trim(text_of(value)));
  if (number && number->integer) return value.set(*number->integer);
  throw DataError(
      concat("its .", extension, " holds \"", text_of(value).substr(0, kShown),
             R"(", and a label must be an integer. To get it as text, pass fields={"name": (")",
             extension, R"(", "text"), ...}.)"));
}

void parse_array(const std::string& extension, Value& value) {
  const std::string file(text_of(value));
  const std::optional<NpyHeader> header = parse_npy_header(file);
  if (!header) throw DataError(concat("its .", extension, " is no .npy file"));
  const ArrayFormat& format = header->format;
  if (reach_of(format.dtype, format.shape, format.strides).bytes >
      std::ssize(file) - header->data_offset) {
    throw DataError(concat("its .", extension, " is cut short"));
  }
  const std::span<std::byte> numbers = value.allocate(format.dtype, format.shape);
  if (numbers.empty()) return;
  Packer(format.dtype, format.shape, format.strides)
      .pack(reinterpret_cast<const std::byte*>(file.data()) + header->data_offset, numbers.data());
  if (format.big_endian) swap_byte_order(format.dtype, numbers);
}

/// Makes an array float32 of this shape. The caller has seen that it can be.
void convert_to_floats(Value& value, const Shape& shape) {
  const DType dtype = value.dtype();
  const std::string numbers(text_of(value));
  const std::span<std::byte> floats = value.allocate(DType::kFloat32, shape);
  const std::span<const std::byte> stored = std::as_bytes(std::span(numbers));
  if (dtype == DType::kFloat32) {
    std::ranges::copy(stored, floats.begin());
  } else {
    convert_numbers(dtype, stored, DType::kFloat32, floats.data());
  }
}

void convert_to_boxes(const std::string& extension, Value& value) {
  const DType dtype = value.dtype();
  const Shape& shape = value.shape();
  const bool has_corners = shape == Shape{4} || (shape.size() == 2 && shape[1] == 4);
  if (!(has_corners || value.bytes().empty()) || !can_convert(dtype, DType::kFloat32)) {
    throw DataError(concat("its .", extension, " is ", Choice(dtype).name(), " of shape ",
                           to_text(shape), ", and boxes are numbers of shape (boxes, 4)"));
  }
  convert_to_floats(value,
                    {static_cast<std::int64_t>(value.bytes().size() / size_of(dtype) / 4), 4});
}

/// An empty array, of any shape, has no objects.
void convert_to_points(const Field& field, Value& value) {
  Shape shape = value.shape();
  if (value.bytes().empty() && !field.shape.empty()) {
    shape = field.shape;
    shape.front() = 0;
  }
  if (can_convert(value.dtype(), DType::kFloat32)) convert_to_floats(value, shape);
}

/// Reads the fields of one sample. It opens the shard at most once. Faults are DataErrors. A
/// read returns false if it would wait and the context may not.
class TarSampleReader {
 public:
  TarSampleReader(const Shard& shard, std::int64_t sample, const ReadContext& context = {})
      : shard_(&shard), sample_(sample), context_(context), tar_(shard) {}

  /// Null if the sample lacks it.
  const TarMember* find(const TarField& field) const {
    const TarIndex& index = shard_->index();
    const TarMember* found = nullptr;
    for (const std::string& extension : field.extensions) {
      for (const TarMember& member : index.members_of(sample_)) {
        if (index.extensions[member.extension] != extension) continue;
        if (found != nullptr) {
          throw DataError(concat("the shard has two .", extension, " members with this key"));
        }
        found = &member;
      }
      if (found != nullptr) break;
    }
    return found;
  }

  /// Gets these fields of a remote shard in one read, if they lie close together.
  bool read_together(std::span<const TarField> fields) {
    const std::optional<Range> range = range_of(fields);
    if (!range) return true;
    together_.resize(range->length);
    together_start_ = range->start;
    return shard_->origin().try_read(range->start, std::as_writable_bytes(std::span(together_)),
                                     context_);
  }

  bool read(const TarField& field, Value& value) {
    const TarIndex& index = shard_->index();
    if (field.extensions.front() == kKeyExtension) {
      value.set_bytes(index.key(sample_));
      return true;
    }
    const TarMember* member = find(field);
    if (member == nullptr) {
      throw DataError(concat(
          "it lacks the field \"", field.name, "\" (", join(field.extensions, " or "),
          "), and has only: ", index.describe_members(sample_), ". Pass fields= to read fewer."));
    }
    if (is_large(field, *member)) return tar_.locate(*member, value, context_);
    if (!read_member(*member, value)) return false;
    const std::string& extension = index.extensions[member->extension];
    if (field.kind == Kind::kLabel) {
      parse_label(extension, value);
    } else if (field.kind == Kind::kArray ||
               (!is_string(*field.kind) && extension.ends_with("npy"))) {
      parse_array(extension, value);
      if (field.kind == Kind::kBoxes) convert_to_boxes(extension, value);
    }
    return true;
  }

  /// Drops from the cache what reading these fields of a remote shard has left there.
  void discard(std::span<const TarField> fields) const try {
    const Input& object = shard_->origin();
    if (const std::optional<Range> range = range_of(fields)) {
      object.discard(range->start, range->length);
    }
    for (const TarMember& member : shard_->index().members_of(sample_)) {
      if (!member.is_small()) object.discard(member.place, member.size);
    }
  } catch (const DataError&) {
    return;  // It has a member twice, so nothing of it was read.
  }

 private:
  struct Range {
    std::int64_t start;
    std::int64_t length;
  };

  /// Whether it is read piece by piece.
  bool is_large(const TarField& field, const TarMember& member) const {
    return is_media(*field.kind) && member.size > kLargestWholeMedia &&
           !shard_->index().extensions[member.extension].ends_with("npy");
  }

  /// What holds the members of these fields, if they are worth reading together.
  std::optional<Range> range_of(std::span<const TarField> fields) const {
    // Downloading this much takes about as long as another request.
    constexpr std::int64_t kMostUnwanted = 256 << 10;
    std::int64_t start = std::numeric_limits<std::int64_t>::max();
    std::int64_t end = 0;
    std::int64_t wanted = 0;
    int members = 0;
    for (const TarField& field : fields) {
      const TarMember* member = find(field);
      if (member == nullptr || member->is_small() || is_large(field, *member)) continue;
      start = std::min(start, member->place);
      end = std::max(end, member->place + member->size);
      wanted += member->size;
      ++members;
    }
    if (members < 2 || end - start > wanted + kMostUnwanted || !within_byte_limit(end - start))
      return std::nullopt;
    return Range{start, end - start};
  }

  bool read_member(const TarMember& member, Value& value) {
    if (member.is_small()) {
      value.set_bytes({reinterpret_cast<const char*>(&member.place), member.size});
    } else if (!together_.empty()) {
      value.set_bytes(
          std::string_view(together_).substr(member.place - together_start_, member.size));
    } else {
      return tar_.read(member, value.allocate_bytes(member.size), context_);
    }
    return true;
  }

  const Shard* shard_;
  std::int64_t sample_;
  ReadContext context_;
  Shard::Reader tar_;
  std::string together_;
  std::int64_t together_start_ = 0;
};

/// Its type and shape are the first sample's. The first extent varies if the members' sizes do.
/// With `needs_rows`, samples whose array is empty are passed over.
Field array_field(const TarField& field, const Shards& shards, bool needs_rows = false) {
  Value first;
  std::uint32_t size = 0;
  bool varies = false;
  bool has_example = false;
  for (const auto& shard : shards) {
    for (std::int64_t sample = 0; sample < shard->index().size() && !(varies && has_example);
         ++sample) {
      try {
        TarSampleReader reader(*shard, sample);
        const TarMember* member = reader.find(field);
        if (member == nullptr) continue;
        if (size == 0) size = member->size;
        if (!has_example) reader.read(field, first);
        has_example = !needs_rows || !first.bytes().empty();
        varies |= member->size != size;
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

/// An array has points if that is its kind, or if it has their name and shape.
Field points_or_array_field(const TarField& field, const Shards& shards, bool goes_by_name) {
  const bool is_named =
      goes_by_name && detail::may_be_points(Field::array(field.name, DType::kFloat32, {kVarying}));
  Field found = array_field(field, shards, is_named || detail::is_points(*field.kind));
  found.kind = *field.kind;
  if (is_named) found.kind = detail::points_by_name(field.name, found.shape).value_or(found.kind);
  if (detail::is_points(found.kind)) found.dtype = DType::kFloat32;
  return found;
}

Field to_field(const TarField& field, const Shards& shards, bool is_kind_stated) {
  switch (*field.kind) {
    case Kind::kImage: return Field::image(field.name);
    case Kind::kMask: return mask_field(field, shards);
    case Kind::kVideo: return Field::video(field.name);
    case Kind::kAudio: return Field::audio(field.name);
    case Kind::kBoxes: return Field::boxes(field.name);
    case Kind::kLabel: return Field::label(field.name);
    case Kind::kKeypoints:
    case Kind::kOrientedBoxes:
    case Kind::kArray: return points_or_array_field(field, shards, !is_kind_stated);
    default: return {field.name, *field.kind};
  }
}

/// Marks fields such as `labels`, so that an op drops their rows along with the boxes.
void tie_to_boxes(std::span<const TarField> fields, const Shards& shards, Schema& schema) {
  const auto boxes = std::ranges::find(fields, Kind::kBoxes, &TarField::kind);
  if (boxes == fields.end()) return;
  const std::int64_t rows = array_field(*boxes, shards).shape.front();
  for (Field& field : schema) {
    const bool has_points = detail::has_points_per_object(field.kind, field.shape);
    const bool has_rows =
        field.kind == Kind::kMask
            ? field.shape.size() == 3
            : (field.kind == Kind::kArray || has_points) && !field.shape.empty() &&
                  (field.shape.front() == rows || field.shape.front() == kVarying);
    if (!has_rows || !(has_points || detail::is_named_per_box(field.name))) continue;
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
    shards =
        open_shards(find_shards(patterns, {options.config, options.split}, store), store, indexer);
    separate_samples(options.fields, shards);
    fields = choose_fields(options, shards);
    for (std::size_t at = 0; at < fields.size(); ++at) {
      const bool is_kind_stated = !options.fields.empty() && options.fields[at].kind;
      schema.push_back(to_field(fields[at], shards, is_kind_stated));
    }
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
    const Field& declared = catalog_->schema[field];
    if (detail::is_points(declared.kind)) convert_to_points(declared, sample[field]);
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
