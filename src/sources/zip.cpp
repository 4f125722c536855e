#include "feedline/sources/zip.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "core/array_traits.h"
#include "core/text.h"
#include "feedline/detail/field_names.h"
#include "sources/arrays/numbers.h"
#include "sources/digest.h"
#include "sources/part.h"

namespace feedline {
namespace {

void make_floats(Value& numbers) {
  if (numbers.form() != Value::Form::kArray || numbers.dtype() == DType::kFloat32) return;
  Value floats;
  convert_numbers(numbers.dtype(), numbers.bytes(), DType::kFloat32,
                  floats.allocate(DType::kFloat32, numbers.shape()).data());
  numbers = std::move(floats);
}

}  // namespace

struct Zip::Join {
  struct Member : SourcePart {
    std::size_t first_field;
  };

  Join(const std::vector<AnySource>& sources, const std::vector<std::string>& prefixes);

  void add(const AnySource& source, const std::string& prefix);
  void find_annotations();

  std::vector<Member> members;
  Schema schema;
  std::set<std::string> names;             // Of the fields.
  std::optional<std::size_t> found_boxes;  // The position of an array that is taken for boxes.
  std::int64_t size = 0;
  SourceTraits traits;
  Digest digest;
};

Zip::Join::Join(const std::vector<AnySource>& sources, const std::vector<std::string>& prefixes) {
  if (sources.empty()) throw ConfigError("Zip needs at least one source");
  if (!prefixes.empty() && prefixes.size() != sources.size()) {
    throw ConfigError(
        concat("Zip got ", prefixes.size(), " prefixes for ", sources.size(), " sources"));
  }
  size = sources.front()->size();
  for (const AnySource& source : sources) {
    add(source, prefixes.empty() ? std::string() : prefixes[members.size()]);
    digest.add(*source);
  }
  digest.add("zip");
  find_annotations();
  if (std::ranges::count(schema, Kind::kBoxes, &Field::kind) == 0) return;
  // Points are dropped with their box, whichever source has that.
  for (const Member& member : members) {
    if (std::ranges::count(member.schema, Kind::kBoxes, &Field::kind) > 0) continue;
    for (Field& field : std::span(schema).subspan(member.first_field, member.schema.size())) {
      field.per_box |= detail::has_points_per_object(field.kind, field.shape);
    }
  }
}

/// A source goes by its fields' names only beside an image, which may now be another source's.
void Zip::Join::find_annotations() {
  const auto has = [](const Schema& fields, Kind kind) {
    return std::ranges::count(fields, kind, &Field::kind) > 0;
  };
  if (!has(schema, Kind::kImage)) return;
  for (const Member& member : members) {
    if (has(member.schema, Kind::kImage)) continue;
    const std::span fields = std::span(schema).subspan(member.first_field, member.schema.size());
    std::optional<std::int64_t> boxes;
    for (Field& field : fields) {
      if (field.kind != Kind::kArray) continue;
      const auto kind = detail::annotation_by_name(field.name, detail::Holding::kGrid);
      const std::size_t axes = field.shape.size();
      if (kind == Kind::kMask && (axes == 2 || axes == 3) &&
          (is_integer(field.dtype) || field.dtype == DType::kBool)) {
        field.kind = Kind::kMask;
      } else if (kind == Kind::kBoxes && axes == 2 && field.shape[1] == 4 &&
                 !has(schema, Kind::kBoxes) &&
                 (field.dtype == DType::kFloat32 || can_convert(field.dtype, DType::kFloat32))) {
        boxes = field.shape[0];
        found_boxes = &field - schema.data();
        field = Field::boxes(field.name);
      }
    }
    for (Field& field : fields) {
      const std::size_t least_axes = field.kind == Kind::kMask ? 3 : 1;
      field.per_box |= detail::is_named_per_box(field.name) && field.shape.size() >= least_axes &&
                       field.shape[0] == boxes;
    }
  }
}

void Zip::Join::add(const AnySource& source, const std::string& prefix) {
  if (source->size() != size) {
    throw ConfigError(concat("Zip needs sources of one length. Source ", members.size(), " has ",
                             source->size(), " samples, and the first has ", size, "."));
  }
  members.push_back({SourcePart("Zip", source), schema.size()});
  traits |= members.back().traits;
  for (Field field : members.back().schema) {
    field.name.insert(0, prefix);
    if (!names.insert(field.name).second) {
      throw ConfigError(concat("two of Zip's sources have the field \"", field.name,
                               "\". Tell them apart with prefixes=[\"\", \"second_\"]."));
    }
    schema.push_back(std::move(field));
  }
}

Zip::Zip(const std::vector<AnySource>& sources, const ZipOptions& options)
    : join_(std::make_shared<Join>(sources, options.prefixes)) {}

std::vector<AnySource> Zip::sources() const {
  std::vector<AnySource> parts;
  for (const Join::Member& member : join_->members) parts.push_back(member.source);
  return parts;
}

std::int64_t Zip::size() const {
  return join_->size;
}

Schema Zip::schema() const {
  return join_->schema;
}

ReadStatus Zip::try_read(std::int64_t index, Sample& sample, const ReadContext& context) const {
  ReadStatus status = ReadStatus::kDone;
  for (const Join::Member& member : join_->members) {
    const ReadStatus own = member.try_read(index, sample, member.first_field, context);
    if (own == ReadStatus::kWouldWait) status = own;
  }
  if (status == ReadStatus::kDone && join_->found_boxes) make_floats(sample[*join_->found_boxes]);
  return status;
}

SourceTraits Zip::traits() const {
  return join_->traits;
}

void Zip::discard(std::int64_t index) const {
  for (const Join::Member& member : join_->members) member.source->discard(index);
}

bool Zip::try_read_rows(std::span<const std::int64_t> indices, std::span<std::byte* const> columns,
                        const ReadContext& context) const {
  return std::ranges::all_of(join_->members, [&](const Join::Member& member) {
    return member.source->try_read_rows(
        indices, columns.subspan(member.first_field, member.schema.size()), context);
  });
}

std::string Zip::name(std::int64_t index) const {
  std::vector<std::string> names;
  for (const Join::Member& member : join_->members) names.push_back(member.source->name(index));
  std::erase(names, "");
  return join(names, " and ");
}

std::vector<std::string> Zip::classes() const {
  for (const Join::Member& member : join_->members) {
    if (std::vector<std::string> names = member.source->classes(); !names.empty()) return names;
  }
  return {};
}

std::vector<std::int64_t> Zip::labels() const {
  return combined_labels(*this);
}

std::uint64_t Zip::fingerprint() const {
  return join_->digest.value();
}

}  // namespace feedline
