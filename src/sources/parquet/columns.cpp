#include "sources/parquet/columns.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/file_formats.h"
#include "core/text.h"
#include "feedline/detail/field_names.h"
#include "feedline/error.h"
#include "sources/listing.h"
#include "sources/medium.h"

namespace feedline::parquet {
namespace {

using Json = nlohmann::json;

const Json& member_of(const Json& object, const std::string& key) {
  static const Json missing;
  return object.is_object() && object.contains(key) ? object[key] : missing;
}

std::int64_t as_extent(const Json& length) {
  return length.is_number_unsigned() && length <= INT32_MAX ? length.get<std::int64_t>() : kVarying;
}

/// Passes the lists around a feature, and notes their lengths.
const Json& item_of(const Json& outer, Shape& shape) {
  for (const Json* feature = &outer;;) {
    const bool is_bare_list = feature->is_array() && feature->size() == 1;
    if (!is_bare_list && !member_of(*feature, "_type").is_string()) return *feature;
    if (!is_bare_list && !feature->contains("feature")) return *feature;
    shape.push_back(as_extent(member_of(*feature, "length")));
    feature = is_bare_list ? &feature->front() : &(*feature)["feature"];
  }
}

bool is_within(std::string_view name, std::string_view group) {
  return name == group || (name.starts_with(group) && name[group.size()] == '.');
}

std::vector<Column> all_columns(const Footer& footer) {
  std::vector<Column> columns;
  for (const Leaf& leaf : footer.leaves) {
    const bool is_path = leaf.name.ends_with(".path") && !columns.empty() &&
                         columns.back().leaf == leaf.name.substr(0, leaf.name.size() - 4) + "bytes";
    if (is_path && leaf.type == Type::kBytes && leaf.lists.empty()) {
      columns.back().name.resize(leaf.name.size() - 5);
      columns.back().path_leaf = leaf.name;
    } else {
      columns.push_back({leaf.name, leaf.name, {}, {}});
    }
  }
  return columns;
}

const Leaf& leaf_of(const Footer& footer, const Column& column) {
  return *std::ranges::find(footer.leaves, column.leaf, &Leaf::name);
}

bool is_label_name(std::string_view name) {
  return name == "label" || name == "labels";
}

bool has_integers(const Leaf& leaf) {
  return leaf.type == Type::kInt32 || leaf.type == Type::kInt64;
}

Shape shape_of(const Column& column, const Leaf& leaf, const std::function<Example()>& example) {
  Shape shape = column.feature.shape;
  if (shape.size() != leaf.lists.size()) shape.assign(leaf.lists.size(), kVarying);
  if (shape.size() < 2 || std::count(shape.begin() + 1, shape.end(), kVarying) == 0) return shape;
  Shape inner = example().inner_lengths;
  inner.resize(shape.size() - 1, 1);
  std::ranges::copy(inner, shape.begin() + 1);
  return shape;
}

Field usual_field(const Column& column, const Leaf& leaf, const std::function<Example()>& example) {
  if (leaf.dtype) {
    const bool is_label = is_label_name(column.name) || !column.feature.classes.empty();
    const DType dtype = is_label && has_integers(leaf) ? DType::kInt64 : *leaf.dtype;
    return {column.name, is_label ? Kind::kLabel : Kind::kArray, dtype,
            shape_of(column, leaf, example)};
  }
  if (leaf.is_text) return Field::text(column.name);
  if (const auto kind = column.feature.file_kind) return Medium::of(*kind).field(column.name);
  const std::string start = example().start;
  if (starts_as_image(start)) return Field::image(column.name);
  const Medium* medium = Medium::of_cell(column.name, start);
  return medium != nullptr ? medium->field(column.name) : Field::bytes(column.name);
}

Field with_kind(Field field, const Leaf& leaf, Kind kind) {
  const bool has_numbers = leaf.dtype.has_value();
  const bool has_corners = !field.shape.empty() && field.shape.size() <= 2 &&
                           (field.shape.back() == 4 || field.shape.back() == kVarying);
  if (!has_numbers && kind == Kind::kImage) return Field::image(field.name);
  if (!has_numbers && !leaf.is_text && is_media(kind)) return Medium::of(kind).field(field.name);
  if (!has_numbers && kind == Kind::kMask) return Field::mask(field.name);
  if (!has_numbers && is_string(kind)) return {field.name, kind};
  if (has_numbers && kind == Kind::kBoxes && has_corners) return Field::boxes(field.name);
  if (has_numbers && detail::is_points(kind))
    return {field.name, kind, DType::kFloat32, field.shape};
  if (has_numbers && kind == Kind::kMask && has_integers(leaf) && field.shape.size() == 2) {
    return Field::mask(field.name);
  }
  if (has_numbers && (kind == Kind::kLabel || kind == Kind::kArray)) {
    const DType dtype = kind == Kind::kLabel && has_integers(leaf) ? DType::kInt64 : *leaf.dtype;
    return {field.name, kind, dtype, field.shape};
  }
  throw ConfigError(concat("the column \"", field.name, "\" cannot be ", detail::kind_phrase(kind),
                           ", since it holds ",
                           has_numbers ? "numbers of shape " + to_text(field.shape) : "strings"));
}

/// Features do not say which columns are masks and boxes, so their names do.
std::optional<Kind> annotation_kind(const Field& field, const Schema& schema) {
  const auto is_photograph = [](const Field& other) {
    return other.kind == Kind::kImage &&
           !detail::annotation_by_name(other.name, detail::Holding::kPicture);
  };
  if (is_string(field.kind) || is_media(field.kind) || std::ranges::none_of(schema, is_photograph))
    return std::nullopt;
  using detail::Holding;
  if (field.kind == Kind::kImage) return detail::annotation_by_name(field.name, Holding::kPicture);
  if (const auto points = detail::points_by_name(field.name, field.shape)) return points;
  return detail::annotation_by_name(field.name,
                                    field.shape.size() >= 2 ? Holding::kGrid : Holding::kNumbers);
}

/// The lists beside the boxes in their struct have a row for each. Elsewhere, their names tell.
void tie_lists_to_boxes(Schema& schema) {
  const auto boxes = std::ranges::find(schema, Kind::kBoxes, &Field::kind);
  if (boxes == schema.end()) return;
  const std::string_view group =
      std::string_view(boxes->name).substr(0, boxes->name.rfind('.') + 1);
  for (Field& field : schema) {
    const bool is_list =
        (field.kind == Kind::kLabel || field.kind == Kind::kArray) && !field.shape.empty();
    const bool has_points = detail::has_points_per_object(field.kind, field.shape);
    if (!is_list && !has_points) continue;
    field.per_box = has_points || (group.empty() ? detail::is_named_per_box(field.name)
                                                 : field.name.starts_with(group));
    if (field.per_box) field.shape.front() = kVarying;
  }
}

}  // namespace

Feature find_feature(const std::string& features, const std::string& name) {
  Feature found;
  const Json document = Json::parse(features, nullptr, false);
  const Json* feature = &member_of(member_of(document, "info"), "features");
  for (std::string rest = name; !rest.empty();) {
    // A flattened column's own name has dots.
    const std::size_t length = feature->contains(rest) ? rest.size() : rest.find('.');
    feature = &item_of(member_of(*feature, rest.substr(0, length)), found.shape);
    rest.erase(0, length == std::string::npos ? length : length + 1);
  }
  for (const Kind kind : {Kind::kImage, Kind::kVideo, Kind::kAudio}) {
    if (member_of(*feature, "_type") == std::string(Medium::of(kind).title)) found.file_kind = kind;
  }
  if (const Json& rate = member_of(*feature, "sampling_rate"); rate.is_number_integer()) {
    found.sampling_rate = rate;
  }
  for (const Json& extent : member_of(*feature, "shape")) found.shape.push_back(as_extent(extent));
  for (const Json& each : member_of(*feature, "names")) {
    if (each.is_string()) found.classes.push_back(each);
  }
  return found;
}

std::vector<Column> choose_columns(const Footer& footer, const ParquetOptions& options) {
  const std::vector<Column> all = all_columns(footer);
  std::vector<std::string> names(all.size());
  std::ranges::transform(all, names.begin(), &Column::name);
  std::vector<Column> chosen;
  std::vector<std::string> left_out;
  const auto add = [&](const Column& column, bool is_named) {
    const std::string& unsupported = leaf_of(footer, column).unsupported;
    if (std::ranges::count(chosen, column.name, &Column::name) > 0) return;
    if (unsupported.empty()) return chosen.push_back(column);
    left_out.push_back(concat('"', column.name, "\" holds ", unsupported));
    if (is_named)
      throw ConfigError(concat("the column ", left_out.back(), ", which are not served"));
  };
  const auto add_named = [&](const std::string& name, bool takes_members) {
    const auto matches = [&](const std::string& other) {
      return takes_members ? is_within(other, name) : other == name;
    };
    const bool is_leaf = std::ranges::count(footer.leaves, name, &Leaf::name) > 0;
    if (std::ranges::none_of(names, matches) && !is_leaf) {
      throw ConfigError(
          concat("there is no column \"", name, "\". There are: ", first_few(names, 30)));
    }
    if (is_leaf) return add({name, name, {}, {}}, true);
    for (const Column& column : all) {
      if (matches(column.name)) add(column, column.name == name);
    }
  };
  for (const Column& column : options.columns.empty() ? all : std::vector<Column>())
    add(column, false);
  for (const std::string& name : options.columns) add_named(name, true);
  for (const auto& [name, kind] : options.kinds) add_named(name, false);

  if (chosen.empty()) throw ConfigError(concat("no column can be served: ", first_few(left_out)));
  if (!left_out.empty()) {
    warn(concat("some Parquet columns are left out: ", first_few(left_out),
                ". To silence this, name the others in columns=."));
  }
  for (Column& column : chosen) column.feature = find_feature(footer.features, column.name);
  return chosen;
}

Schema make_schema(std::span<const Column> columns, std::span<const Leaf> leaves,
                   const ParquetOptions& options,
                   const std::function<Example(std::size_t)>& find_example) {
  Schema schema;
  for (std::size_t at = 0; at < columns.size(); ++at) {
    const auto given = options.kinds.find(columns[at].name);
    const bool is_settled = given != options.kinds.end() && !leaves[at].dtype;
    Field field = usual_field(columns[at], leaves[at],
                              [&] { return is_settled ? Example() : find_example(at); });
    schema.push_back(given == options.kinds.end() ? field
                                                  : with_kind(field, leaves[at], given->second));
  }
  for (std::size_t at = 0; at < columns.size(); ++at) {
    const std::optional<Kind> kind = annotation_kind(schema[at], schema);
    if (kind && !options.kinds.contains(schema[at].name)) {
      schema[at] = with_kind(schema[at], leaves[at], *kind);
    }
  }
  tie_lists_to_boxes(schema);
  return schema;
}

}  // namespace feedline::parquet
