#include "sources/tfrecord/feature_fields.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/file_formats.h"
#include "core/text.h"
#include "feedline/detail/field_names.h"
#include "feedline/error.h"
#include "sources/listing.h"
#include "sources/medium.h"

namespace feedline::tfrecord {
namespace {

/// What some records hold under one key.
struct Survey {
  Feature::Type type = Feature::kNone;
  bool is_single = true;
  bool is_image = false;
  bool is_text = true;
  const Medium* medium = nullptr;  // If it holds videos or sounds.
};
using Surveys = std::map<std::string, Survey, std::less<>>;

Surveys survey_features(std::span<const std::string> records) {
  Surveys surveys;
  for (const std::string& record : records) {
    for (const Feature& feature : parse_example(record)) {
      Survey& survey = surveys[std::string(feature.key)];
      survey.is_single &= feature.count() == 1;
      if (feature.type != Feature::kNone) survey.type = feature.type;
      if (feature.type != Feature::kStrings) continue;
      for (const std::string_view string : feature.strings()) {
        const bool is_text =
            simdjson::validate_utf8(string) && string.find('\0') == std::string_view::npos;
        survey.is_image |= !is_text && starts_as_image(string);
        if (!is_text && survey.medium == nullptr)
          survey.medium = Medium::of_cell(feature.key, string);
        survey.is_text &= is_text;
      }
    }
  }
  return surveys;
}

std::string list_keys(const Surveys& surveys) {
  std::vector<std::string> keys;
  for (const auto& [key, survey] : surveys) keys.push_back(key);
  return first_few(keys, 30);
}

/// Empty if the records have none of the keys that are usual for a field of this name.
std::string usual_key(std::string_view name, const Surveys& surveys) {
  using Keys = std::array<std::string_view, 4>;
  constexpr Keys kImages = {"image/encoded", "image", "image_raw", "img"};
  constexpr Keys kLabels = {"image/class/label", "label", "class", "target"};
  if (name != "image" && name != "label") return {};
  for (const std::string_view key : name == "image" ? kImages : kLabels) {
    const auto found = surveys.find(key);
    if (found == surveys.end()) continue;
    if (name == "image" ? found->second.is_image : found->second.type != Feature::kStrings)
      return found->first;
  }
  return {};
}

std::vector<TFRecordField> usual_feature_fields(const Surveys& surveys) {
  if (!usual_key("image", surveys).empty()) {
    if (usual_key("label", surveys).empty()) return {{"image"}};
    return {{"image"}, {"label"}};
  }
  std::vector<TFRecordField> fields;
  std::vector<std::string> left_out;
  for (const auto& [key, survey] : surveys) {
    if (survey.type == Feature::kNone || (survey.type == Feature::kStrings && !survey.is_single)) {
      left_out.push_back(key);
    } else {
      fields.push_back({key, key});
    }
  }
  if (fields.empty()) throw ConfigError("the records have no features that can be served");
  if (!left_out.empty()) {
    warn(concat("the features ", first_few(left_out), " hold lists of strings or nothing, and are ",
                "left out. To silence this, name the others in fields=."));
  }
  return fields;
}

Kind usual_feature_kind(const std::string& name, const Survey& survey, bool has_image) {
  using detail::Holding;
  const bool has_strings = survey.type == Feature::kStrings;
  if (has_image && (survey.is_image || !has_strings)) {
    const auto kind =
        detail::annotation_by_name(name, has_strings ? Holding::kPicture : Holding::kNumbers);
    if (kind) return *kind;
  }
  if (!has_strings) return name == "label" || name == "labels" ? Kind::kLabel : Kind::kArray;
  if (survey.is_image) return Kind::kImage;
  if (survey.medium != nullptr) return survey.medium->kind;
  return survey.is_text ? Kind::kText : Kind::kBytes;
}

bool is_made_of_numbers(Kind kind) {
  return kind == Kind::kLabel || kind == Kind::kArray || kind == Kind::kBoxes ||
         detail::is_points(kind);
}

Field make_feature_field(const TFRecordField& wanted, const Survey& survey, Kind kind) {
  const bool takes_numbers = is_made_of_numbers(kind);
  if (kind == Kind::kTransform || takes_numbers == (survey.type == Feature::kStrings)) {
    throw ConfigError(concat("the field \"", wanted.name, "\" cannot be ",
                             detail::kind_phrase(kind), ", since it holds ",
                             survey.type == Feature::kStrings ? "strings" : "numbers"));
  }
  if (kind == Kind::kImage || is_media(kind)) return Medium::of(kind).field(wanted.name);
  if (kind == Kind::kMask) return Field::mask(wanted.name);
  if (kind == Kind::kBoxes) return Field::boxes(wanted.name);
  if (is_string(kind)) return {wanted.name, kind};
  if (kind == Kind::kOrientedBoxes) return Field::oriented_boxes(wanted.name);
  if (kind == Kind::kKeypoints && !wanted.shape) {
    throw ConfigError(
        concat("a record does not say how many keypoints an object has. State the "
               "shape of \"",
               wanted.name, "\" in fields=, as in (None, 17, 3)"));
  }
  const Shape shape = wanted.shape.value_or(survey.is_single ? Shape() : Shape{kVarying});
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if ((shape[axis] <= 0 || shape[axis] > INT32_MAX) && (axis > 0 || shape[axis] != kVarying)) {
      throw ConfigError(
          concat("the field \"", wanted.name, "\" cannot have the shape ", to_text(shape)));
    }
  }
  const bool has_floats = survey.type == Feature::kFloats || detail::is_points(kind);
  return {wanted.name, kind, has_floats ? DType::kFloat32 : DType::kInt64, shape};
}

template <typename To, typename From>
void set_feature_numbers(const std::vector<From>& numbers, const FeatureField& into, Value& value) {
  Shape shape = into.field.shape;
  std::int64_t rest = std::ssize(numbers);
  bool fits = true;
  for (const std::int64_t extent : shape) {
    if (extent == kVarying) continue;
    fits &= rest % extent == 0;
    rest /= extent;
  }
  const bool varies = !shape.empty() && shape.front() == kVarying;
  if (!fits || (!varies && rest != 1)) {
    throw DataError(concat("its \"", into.key, "\" has ", numbers.size(),
                           " numbers, which do not make ", "the shape ", to_text(shape),
                           ". State the field's shape in fields=."));
  }
  if (varies) shape.front() = rest;
  std::ranges::transform(numbers, value.allocate<To>(shape).begin(),
                         [](From number) { return static_cast<To>(number); });
}

}  // namespace

void FeatureField::read(std::span<const Feature> features, Value& value) const {
  const auto found = std::find_if(features.rbegin(), features.rend(),
                                  [&](const Feature& feature) { return feature.key == key; });
  const bool is_numbers = is_made_of_numbers(field.kind);
  // Writers leave out a list that is empty.
  const bool may_be_missing = is_numbers && !field.shape.empty() && field.shape.front() == kVarying;
  if (found == features.rend() && !may_be_missing)
    throw DataError(concat("it has no \"", key, '"'));
  const Feature feature = found == features.rend() ? Feature() : *found;

  if (!is_numbers && feature.type == Feature::kStrings) {
    const std::vector<std::string_view> strings = feature.strings();
    if (strings.size() == 1) return value.set_bytes(strings.front());
    throw DataError(concat("its \"", key, "\" has ", strings.size(), " strings, and not one"));
  }
  const bool wants_floats = field.dtype == DType::kFloat32;
  if (!is_numbers || feature.type == Feature::kStrings ||
      (feature.type == Feature::kFloats && !wants_floats)) {
    throw DataError(concat("its \"", key, "\" has another type than in other records"));
  }
  if (feature.type == Feature::kFloats)
    return set_feature_numbers<float>(feature.floats(), *this, value);
  if (wants_floats) return set_feature_numbers<float>(feature.integers(), *this, value);
  set_feature_numbers<std::int64_t>(feature.integers(), *this, value);
}

std::vector<FeatureField> choose_feature_fields(std::vector<TFRecordField> wanted,
                                                std::span<const std::string> records) {
  const Surveys surveys = survey_features(records);
  if (wanted.empty()) wanted = usual_feature_fields(surveys);
  bool has_image = false;
  for (TFRecordField& field : wanted) {
    if (field.key.empty()) field.key = usual_key(field.name, surveys);
    if (field.key.empty()) field.key = field.name;
    if (!surveys.contains(field.key)) {
      throw ConfigError(concat("the records have no feature \"", field.key,
                               "\". They have: ", list_keys(surveys)));
    }
    has_image |= field.kind ? field.kind == Kind::kImage : field.name == "image";
  }
  std::vector<FeatureField> fields;
  for (const TFRecordField& field : wanted) {
    const Survey& survey = surveys.at(field.key);
    const Kind kind = field.kind.value_or(usual_feature_kind(field.name, survey, has_image));
    fields.push_back({make_feature_field(field, survey, kind), field.key});
  }
  const auto has_boxes = [](const FeatureField& each) { return each.field.kind == Kind::kBoxes; };
  for (auto& [field, key] : fields) {
    const bool is_list =
        (field.kind == Kind::kLabel || field.kind == Kind::kArray) && !field.shape.empty();
    const bool has_rows = detail::has_points_per_object(field.kind, field.shape) ||
                          (is_list && detail::is_named_per_box(field.name));
    field.per_box =
        has_rows && field.shape.front() == kVarying && std::ranges::any_of(fields, has_boxes);
  }
  return fields;
}

}  // namespace feedline::tfrecord
