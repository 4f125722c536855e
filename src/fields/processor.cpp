#include "fields/processor.h"

#include <algorithm>
#include <utility>

#include "core/array_traits.h"

namespace feedline {
namespace {

std::string describe_array(DType dtype, const Shape& shape) {
  return concat(Choice(dtype).name(), " of shape ", to_text(shape));
}

}  // namespace

std::int64_t StageSpec::count(FieldRole role) const {
  return std::ranges::count(schema, role,
                            [](const Field& field) { return traits_of(field.kind).role; });
}

std::string StageSpec::field_names() const {
  std::vector<std::string> names;
  for (const Field& field : schema) names.push_back(field.name);
  return join(names);
}

FieldProcessor::FieldProcessor(const StageSpec& stage, std::size_t position)
    : stage_(stage), position_(position), field_(stage.schema[position]) {
  if (!field_.per_box) return;
  if (stage.count(Kind::kBoxes) == 0) refuse_field("is tied to boxes, and there are none");
  const std::size_t axes = traits_of(field_.kind).axes_per_box;
  if (axes == 0 || field_.shape.size() < axes) {
    refuse_field("is tied to boxes, so it must be numbers whose first axis has a row for each");
  }
}

Output& FieldProcessor::add_output(Field field, ColumnFactory make_column) {
  if (field.per_box) field.shape[0] = kVarying;
  const bool is_ragged = !field.shape.empty() && field.shape[0] == kVarying;
  return outputs_.emplace_back(Output{std::move(field), std::move(make_column), is_ragged});
}

void FieldProcessor::list_outputs(std::vector<Output>& all) {
  first_output_ = all.size();
  all.insert(all.end(), outputs_.begin(), outputs_.end());
}

std::string FieldProcessor::describe(std::string_view remark) const {
  const Output& output = outputs_.front();
  return concat(field_.name, ": ", Choice(output.field.dtype).name(), " ",
                to_text(output.field.shape), remark, field_.per_box ? ", a row for each box" : "",
                output.is_ragged ? ", padded, with lengths in " + output.count_name() : "", "\n");
}

void FieldProcessor::check_array(const Value& value, DType dtype) const {
  const bool is_array = value.form() == Value::Form::kArray;
  if (is_array && value.dtype() == dtype && matches(value.shape(), field_.shape)) return;
  if (!is_array && value.form() != Value::Form::kBytes) refuse_value("was not set");
  refuse_value(concat(is_array ? "is " + describe_array(value.dtype(), value.shape()) : "has bytes",
                      ", and should be ", describe_array(field_.dtype, field_.shape)));
}

void FieldProcessor::refuse_field(const std::string& why) const {
  throw ConfigError(concat(stage_.owner, " field \"", field_.name, "\" ", why));
}

void FieldProcessor::refuse_value(const std::string& why) const {
  throw DataError(concat(stage_.owner, " field \"", field_.name, "\" ", why));
}

bool matches(const Shape& shape, const Shape& pattern) {
  return std::ranges::equal(shape, pattern, [](std::int64_t is, std::int64_t wanted) {
    return wanted == kVarying || is == wanted;
  });
}

std::optional<std::string> find_size_fault(const Shape& shape, std::size_t axis) {
  if (is_possible_side(shape[axis]) && is_possible_side(shape[axis + 1]) &&
      within_pixel_limit({static_cast<int>(shape[axis]), static_cast<int>(shape[axis + 1])})) {
    return std::nullopt;
  }
  return concat("has the shape ", to_text(shape), ", which is empty or over the limit of ",
                pixel_limit_text());
}

void count_integers(std::span<const std::byte> bytes, DType dtype,
                    std::map<std::int64_t, std::int64_t>& counts) {
  visit_integer_type(dtype, [&]<typename Integer>(Integer /*zero*/) {
    const auto* at = reinterpret_cast<const Integer*>(bytes.data());
    const Integer* const end = at + bytes.size() / sizeof(Integer);
    while (at != end) {  // It counts whole runs, since those of a mask are long.
      const Integer* other = std::find_if(at, end, [at](Integer number) { return number != *at; });
      counts[static_cast<std::int64_t>(+*at)] += other - at;
      at = other;
    }
  });
}

}  // namespace feedline
