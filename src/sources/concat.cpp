#include "feedline/sources/concat.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/tensors.h"
#include "core/text.h"
#include "feedline/detail/field_names.h"
#include "feedline/sources/subset.h"
#include "sources/digest.h"
#include "sources/indexing.h"
#include "sources/listing.h"
#include "sources/part.h"

namespace feedline {
namespace {

std::string describe(const Field& field) {
  std::string kind(detail::kind_phrase(field.kind));
  if (is_string(field.kind)) return kind;
  return concat(
      kind, " of ", Choice(field.dtype).name(), " with the shape ", to_text(field.shape),
      field.per_box ? ", tied to the boxes" : "",
      field.flip_idx.empty() ? "" : concat(", with flip_idx=(", join(field.flip_idx), ")"));
}

std::string names_of(const Schema& schema) {
  std::vector<std::string> names;
  for (const Field& field : schema) names.push_back(field.name);
  std::ranges::sort(names);
  return join(names);
}

/// Widens `joint` to cover `other` too, if it can.
bool widen(Field& joint, const Field& other) {
  if (joint.dtype != other.dtype || joint.per_box != other.per_box ||
      joint.shape.size() != other.shape.size()) {
    return false;
  }
  const bool both_have_tables = !joint.flip_idx.empty() && !other.flip_idx.empty();
  if (both_have_tables && joint.flip_idx != other.flip_idx) return false;
  Shape shape = joint.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == other.shape[axis]) continue;
    // Other extents must agree, or rows that nobody asked to have padded would be.
    const bool may_vary = joint.kind == Kind::kMask || (joint.kind == Kind::kImage && axis < 2) ||
                          (joint.kind == Kind::kVideo && axis < 3) || joint.kind == Kind::kAudio ||
                          shape[axis] == kVarying || other.shape[axis] == kVarying ||
                          (axis == 0 && detail::has_points_per_object(joint.kind, shape));
    if (!may_vary) return false;
    shape[axis] = kVarying;
  }
  joint.shape = std::move(shape);
  // One source's table need not hold for the points of another.
  if (!both_have_tables) joint.flip_idx.clear();
  return true;
}

std::string first_difference(const std::vector<std::string>& ours,
                             const std::vector<std::string>& theirs) {
  const auto [one, other] = std::ranges::mismatch(ours, theirs);
  if (one == ours.end() || other == theirs.end()) {
    return concat(theirs.size(), " classes, and an earlier one has ", ours.size());
  }
  return concat("\"", *other, "\" as its class ", one - ours.begin(), ", and an earlier one has \"",
                *one, "\"");
}

/// The source that a subset, or a subset of subsets, is taken from. Many parts may share one.
const Source& whole_of(const Source& part) {
  const Source* whole = &part;
  while (const auto* subset = dynamic_cast<const Subset*>(whole)) whole = &*subset->source();
  return *whole;
}

struct Link : SourcePart {
  /// For each of its fields, the position in the joint schema.
  std::vector<std::size_t> positions = {};
  /// The swaps that bring its values into the joint order.
  std::vector<std::pair<std::size_t, std::size_t>> swaps = {};
};

}  // namespace

struct Concat::Chain {
  explicit Chain(const std::vector<AnySource>& sources);

  void match_fields(Link& link);
  void match_classes(const Source& source);

  std::vector<Link> links;
  PartIndex index;
  Schema schema;
  TextMap<std::size_t> positions;  // In the schema, by name.
  std::vector<std::string> classes;
  SourceTraits traits;
  Digest digest;
  std::vector<std::size_t> row_bytes;  // Of each field; of use only if its shape is fixed.
};

Concat::Chain::Chain(const std::vector<AnySource>& sources) {
  if (sources.empty()) throw ConfigError("Concat needs at least one source");
  schema = sources.front()->schema();
  for (std::size_t at = 0; at < schema.size(); ++at) positions.emplace(schema[at].name, at);
  std::set<const Source*> wholes;
  for (const AnySource& source : sources) {
    Link link = {SourcePart("Concat", source)};
    traits |= link.traits;
    match_fields(link);
    if (const Source& whole = whole_of(*source); wholes.insert(&whole).second) match_classes(whole);
    digest.add(*source);
    index.append(source->size());
    links.push_back(std::move(link));
  }
  digest.add("concat");
  for (const Field& field : schema) row_bytes.push_back(bytes_of(field.dtype, field.shape));
}

void Concat::Chain::match_fields(Link& link) {
  if (names_of(link.schema) != names_of(schema)) {
    throw ConfigError(concat("Concat needs sources with the same fields. Source ", links.size(),
                             " has ", names_of(link.schema), ", and the first has ",
                             names_of(schema), "."));
  }
  for (const Field& field : link.schema) {
    const std::size_t position = positions.at(field.name);
    if (field.kind != schema[position].kind || !widen(schema[position], field)) {
      throw ConfigError(concat("Concat needs sources with the same fields. \"", field.name,
                               "\" is ", describe(field), " in source ", links.size(), ", and ",
                               describe(schema[position]), " before it."));
    }
    link.positions.push_back(position);
  }
  std::vector<std::size_t> targets = link.positions;
  for (std::size_t position = 0; position < targets.size(); ++position) {
    while (targets[targets[position]] != targets[position]) {
      link.swaps.emplace_back(position, targets[position]);
      std::swap(targets[position], targets[targets[position]]);
    }
  }
}

void Concat::Chain::match_classes(const Source& source) {
  const std::vector<std::string> theirs = source.classes();
  if (classes.empty()) classes = theirs;
  if (theirs.empty() || theirs == classes) return;
  throw ConfigError(concat("the labels of these sources mean different things: source ",
                           links.size(), " has ", first_difference(classes, theirs),
                           ". Give each the same list as classes=."));
}

Concat::Concat(const std::vector<AnySource>& sources) : chain_(std::make_shared<Chain>(sources)) {}

std::vector<AnySource> Concat::sources() const {
  std::vector<AnySource> parts;
  for (const Link& link : chain_->links) parts.push_back(link.source);
  return parts;
}

std::int64_t Concat::size() const {
  return chain_->index.size();
}

Schema Concat::schema() const {
  return chain_->schema;
}

ReadStatus Concat::try_read(std::int64_t index, Sample& sample, const ReadContext& context) const {
  const PartIndex::Place place = chain_->index.find(index);
  const Link& link = chain_->links[place.part];
  // An earlier try may have set values, which the part must find where it put them.
  std::for_each(link.swaps.rbegin(), link.swaps.rend(),
                [&](auto swap) { std::swap(sample[swap.first], sample[swap.second]); });
  const ReadStatus status = link.try_read(place.index, sample, 0, context);
  for (const auto& [one, other] : link.swaps) std::swap(sample[one], sample[other]);
  return status;
}

SourceTraits Concat::traits() const {
  return chain_->traits;
}

void Concat::discard(std::int64_t index) const {
  const PartIndex::Place place = chain_->index.find(index);
  chain_->links[place.part].source->discard(place.index);
}

bool Concat::try_read_rows(std::span<const std::int64_t> indices,
                           std::span<std::byte* const> columns, const ReadContext& context) const {
  std::vector<std::int64_t> run;  // Neighbouring rows that come from one source.
  std::vector<std::byte*> addresses(columns.size());
  for (std::size_t first = 0; first < indices.size(); first += run.size()) {
    const PartIndex::Place start = chain_->index.find(indices[first]);
    run.assign(1, start.index);
    for (const std::int64_t index : indices.subspan(first + 1)) {
      const PartIndex::Place place = chain_->index.find(index);
      if (place.part != start.part) break;
      run.push_back(place.index);
    }
    const Link& link = chain_->links[start.part];
    for (std::size_t field = 0; field < addresses.size(); ++field) {
      const std::size_t joint = link.positions[field];
      addresses[field] = columns[joint] + first * chain_->row_bytes[joint];
    }
    if (!link.source->try_read_rows(run, addresses, context)) return false;
  }
  return true;
}

std::string Concat::name(std::int64_t index) const {
  const PartIndex::Place place = chain_->index.find(index);
  return chain_->links[place.part].source->name(place.index);
}

std::vector<std::string> Concat::classes() const {
  return chain_->classes;
}

std::vector<std::int64_t> Concat::labels() const {
  return combined_labels(*this);
}

std::uint64_t Concat::fingerprint() const {
  return chain_->digest.value();
}

}  // namespace feedline
