#include "sources/list/labels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "core/array_traits.h"
#include "core/text.h"
#include "io/ascii.h"
#include "sources/list/faults.h"
#include "sources/plain_text.h"

namespace feedline {
namespace {

constexpr std::string_view kAsNames = "If the labels are names, pass label_dtype=str.";

bool fits(std::int64_t value, DType dtype) {
  if (dtype == DType::kBool) return value == 0 || value == 1;
  const bool is_signed = dtype >= DType::kInt8;
  const std::size_t bits = 8 * size_of(dtype) - (is_signed ? 1 : 0);
  if (value < 0 && !is_signed) return false;
  return bits >= 63 || (value < 0 ? ~value : value) >> bits == 0;
}

/// How programs write that a value is missing.
bool is_gap(std::string_view cell) {
  constexpr auto kGaps =
      std::to_array<std::string_view>({"-", "--", "-inf", "?", "inf", "infinity", "\\n", "<na>",
                                       "n/a", "na", "nan", "none", "null"});
  const bool is_spreadsheet_error =
      cell.starts_with('#') && (cell.ends_with('!') || cell == "#N/A");
  return is_spreadsheet_error || std::count(kGaps.begin(), kGaps.end(), ascii::lower(cell)) > 0;
}

/// Such as 0,5 or 1,000 or 12% or (3) or $5, which are neither plain numbers nor likely names.
bool is_formatted_number(std::string_view cell) {
  std::string rest(cell);
  for (const std::string_view mark : {"\u00a0", "\u202f", "\u2212", "\u2019", "\u20ac", "\u00a3"}) {
    for (std::size_t at = 0; (at = rest.find(mark, at)) != std::string::npos;) {
      rest.replace(at, mark.size(), mark.size(), ' ');
    }
  }
  const std::size_t unsigned_part = rest.starts_with('-') ? 1 : 0;
  return rest.find_first_of("0123456789") != std::string::npos &&
         rest.find_first_not_of("0123456789 ,.%$'()[]", unsigned_part) == std::string::npos;
}

/// As 1.200 is, where the decimal mark is the comma.
bool may_be_thousands(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const std::size_t point = cell.find('.');
  return point >= 1 && point <= 3 && cell.size() == point + 4 && cell.front() != '0';
}

}  // namespace

void Labels::copy(std::int64_t first, std::span<std::byte> into) const {
  static_assert(std::endian::native == std::endian::little);
  const std::size_t size = size_of(dtype);
  auto value = values.begin() + first;
  for (; !into.empty(); into = into.subspan(size), ++value) {
    std::int64_t bits = *value;
    if (dtype == DType::kFloat32) {
      bits = std::bit_cast<std::int32_t>(static_cast<float>(std::bit_cast<double>(bits)));
    }
    std::memcpy(into.data(), &bits, size);
  }
}

LabelParser::LabelParser(const ImageListOptions& options, bool as_names, bool decimal_commas)
    : options_(&options),
      as_names_(as_names || options.labels_are_names),
      decimal_commas_(decimal_commas),
      labels_{options.label_dtype.value_or(DType::kInt64), options.classes, {}},
      names_(labels_by_name(options.classes)) {
  if (!is_integer(labels_.dtype) && labels_.dtype != DType::kBool && !is_real(labels_.dtype)) {
    throw ConfigError(concat("label_dtype must be an integer type, bool, float32 or float64, not ",
                             options.label_dtype->name()));
  }
  if (is_real(labels_.dtype) && options.labels_are_names) {
    throw ConfigError("labels that are names need an integer label_dtype");
  }
  // With the classes "0", "1" and "10", the label 10 is the third.
  as_names_ |= std::any_of(options.classes.begin(), options.classes.end(), [](const auto& name) {
    const std::optional<Number> number = parse_number(name);
    return number && number->integer;
  });
}

bool LabelParser::add(std::string_view cell, std::int64_t line) {
  if (cell.empty()) refuse_line(line, "has a blank label. Pass label=[] to read no labels.");
  if (!as_names_) return add_number(cell, line);
  add_name(cell, line);
  return true;
}

bool LabelParser::add_number(std::string_view cell, std::int64_t line) {
  std::optional<Number> number = parse_number(cell);
  if (decimal_commas_ && cell.find('.') != std::string_view::npos) {
    decimal_point_.note(cell, line);
    points_may_be_thousands_ &= may_be_thousands(cell);
  }
  if (decimal_commas_ && !number) {
    std::string with_point(cell);
    std::replace(with_point.begin(), with_point.end(), ',', '.');
    number = parse_number(with_point);
    decimal_comma_.note(cell, line);
  }
  const bool is_given = options_->label_dtype.has_value();
  const bool wants_reals = is_given && is_real(labels_.dtype);
  if (!number || (!std::isfinite(number->real) && !wants_reals)) {
    if (!wants_reals || !options_->classes.empty()) return false;
    refuse_line(
        line,
        concat("has the label ", quote(cell),
               ", which is not a number. For names with a real label_dtype, pass classes= too."));
  }
  if (decimal_comma_ && decimal_point_) {
    refuse_line(line, concat("makes the decimal mark ambiguous: the list has both ",
                             quote(decimal_comma_.text), " and ", quote(decimal_point_.text)));
  }

  const std::int64_t classes = std::ssize(options_->classes);
  if (classes > 0 && (number->integer.value_or(-1) < 0 || *number->integer >= classes)) {
    refuse_line(line, concat("has the label ", cell, ", and ", classes, " classes were given"));
  }
  if (number->integer) {
    add_integer(*number->integer, line);
    return true;
  }
  if (!is_real(labels_.dtype)) {
    if (is_given || cell.find_first_not_of("+-0123456789") == std::string_view::npos) {
      refuse_line(line, concat("has the label ", cell, ", which ", Choice(labels_.dtype).name(),
                               " cannot hold. Pass another label_dtype."));
    }
    labels_.dtype = DType::kFloat32;
    for (std::int64_t& value : labels_.values) {
      value = std::bit_cast<std::int64_t>(static_cast<double>(value));
    }
  }
  if (labels_.dtype == DType::kFloat32 && std::isfinite(number->real) &&
      std::abs(number->real) > std::numeric_limits<float>::max()) {
    refuse_line(line,
                concat("has the label ", cell, R"(. Pass label_dtype="float64" to hold it.)"));
  }
  labels_.values.push_back(std::bit_cast<std::int64_t>(number->real));
  return true;
}

void LabelParser::add_integer(std::int64_t value, std::int64_t line) {
  if (is_real(labels_.dtype)) {
    value = std::bit_cast<std::int64_t>(static_cast<double>(value));
  } else if (!fits(value, labels_.dtype)) {
    refuse_line(line, concat("has the label ", value, ", which ", Choice(labels_.dtype).name(),
                             " cannot hold. Pass another label_dtype."));
  }
  labels_.values.push_back(value);
}

void LabelParser::add_name(std::string_view cell, std::int64_t line) {
  const std::int64_t known = std::ssize(names_);
  const std::int64_t label = number_of(cell, names_);
  if (label == known) {
    if (!options_->classes.empty()) {
      refuse_line(line,
                  concat("has the label ", quote(cell),
                         ", which is not among the classes given: ", first_few(options_->classes)));
    }
    if (is_gap(cell)) {
      gap_.note(cell, line);
    } else if (parse_number(cell)) {
      number_.note(cell, line);
    } else {
      (is_formatted_number(cell) ? formatted_number_ : word_).note(cell, line);
    }
  }
  add_integer(label, line);
}

Labels LabelParser::finish() && {
  if (decimal_point_ && points_may_be_thousands_ && !options_->label_dtype) {
    refuse_line(decimal_point_.line,
                concat("has the label ", decimal_point_.text,
                       ", which is ambiguous in a list with semicolons. Remove a point that marks "
                       R"(thousands; for a decimal point, pass label_dtype="float32".)"));
  }
  if (as_names_ && options_->classes.empty()) {
    if (!options_->labels_are_names) check_names();
    sort_names();
  }
  return std::move(labels_);
}

/// One odd cell among numbers would turn them all into names, and so renumber them.
void LabelParser::check_names() const {
  if (formatted_number_ && !word_) {
    refuse_line(formatted_number_.line,
                concat("has the label ", quote(formatted_number_.text),
                       ", which is ambiguous. Write numbers plainly, as in -1234.5. ", kAsNames));
  }
  if (gap_ && !word_) {
    refuse_line(gap_.line, concat("has ", quote(gap_.text), " in place of a label. ", kAsNames));
  }
  if (number_ && word_) {
    refuse_line(
        std::max(number_.line, word_.line),
        concat("makes the labels ambiguous: line ", number_.line, " has the number ", number_.text,
               ", and line ", word_.line, " the name ", quote(word_.text), ". ", kAsNames));
  }
}

void LabelParser::sort_names() {
  labels_.classes = texts_of(names_);
  std::sort(labels_.classes.begin(), labels_.classes.end());
  std::vector<std::int64_t> sorted(names_.size());
  for (std::size_t label = 0; label < sorted.size(); ++label) {
    sorted[names_.at(labels_.classes[label])] = static_cast<std::int64_t>(label);
  }
  for (std::int64_t& value : labels_.values) value = sorted[value];
}

}  // namespace feedline
