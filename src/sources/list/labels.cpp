// Turns cells into labels: numbers, names, or sets of either.
#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "io/ascii.h"
#include "sources/list/cells.h"
#include "sources/list/contents.h"
#include "sources/plain_text.h"

namespace feedline {
namespace {

constexpr std::string_view kAsNames =
    "If the labels are names, pass label_dtype=str; if a cell has several, multi_label=True.";
constexpr double kNoLabel = NAN;
/// In sets, each number up to the largest is a class.
constexpr std::int64_t kMostClasses = 100'000;

bool fits(std::int64_t value, DType dtype) {
  if (dtype == DType::kBool) return value == 0 || value == 1;
  const bool is_signed = dtype >= DType::kInt8;
  const std::size_t bits = std::min<std::size_t>(8 * size_of(dtype) - (is_signed ? 1 : 0), 63);
  return (value >= 0 || is_signed) && (value < 0 ? ~value : value) >> bits == 0;
}

/// Such as 0,5 or 1,000 or 12% or (3) or $5, which are neither plain numbers nor likely names.
bool is_formatted_number(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  // The bytes of the no-break spaces, the minus sign, the apostrophe and the currency signs too.
  constexpr std::string_view kMarks = "0123456789 ,.%$'()[]\u00a0\u202f\u2212\u2019\u20ac\u00a3";
  return cell.find_first_of("0123456789") < cell.size() &&
         cell.find_first_not_of(kMarks) > cell.size();
}

/// As 1.200 is, where the decimal mark is the comma.
bool may_be_thousands(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const std::size_t point = cell.find('.');
  return point >= 1 && point <= 3 && cell.size() == point + 4 && cell.front() != '0';
}

/// Its methods return false when they have changed the format.
class LabelParser {
 public:
  LabelParser(const ImageListOptions& options, const ListReader& rows, LabelFormat& format,
              Labels& labels)
      : options_(options),
        rows_(rows),
        format_(format),
        labels_(labels),
        given_(labels_by_name(options.classes)),
        may_be_sets_(options.multi_label.value_or(rows.columns.labels.size() == 1)) {
    // With the classes "0", "1" and "10", the label 10 is the third.
    const auto is_integer = [](auto& c) { return !!parse_number(c).value_or(Number{}).integer; };
    format.names |= options.labels_are_names || std::ranges::any_of(options.classes, is_integer);
    if (!options.label_separators.empty()) format.separators = options.label_separators;
    format.sets |= options.multi_label == true || !format.separators.empty();
    const DType natural = format.reals && !format.names ? DType::kFloat32 : DType::kInt64;
    labels = {options.label_dtype.value_or(natural), {}, options.classes, {}, {}};
    holds_reals_ = is_real(labels.dtype) && !format.sets;
  }

  bool add_row(bool is_sample) {
    parts_.clear();
    for (const std::size_t column : rows_.columns.labels) {
      const std::string_view cell = rows_.cell(column);
      const bool is_class = given_.contains(cell);
      if (!is_class && split_list(cell, parts_)) {
        has_lists_ = true;
        if (cell.starts_with("{\"") || trim(cell.substr(1)).find_first_of("[{") == 0) {
          refuse_line(rows_.line(), "has nested values for a label: ", quote(cell));
        }
      } else if (cell.empty()) {
        if (options_.multi_label != true && options_.label_separators.empty())
          parts_.emplace_back();
      } else {
        split_cell(cell, is_class ? "" : std::string_view(format_.separators), parts_);
      }
    }
    const bool is_blank = std::ranges::all_of(parts_, [](auto& part) { return part.empty(); });
    if (rows_.columns.labels.empty() || (is_blank && !is_sample)) return true;
    ++row_count_;
    if (!width_) width_ = parts_.size();
    if (format_.sets) {
      std::ranges::sort(parts_);
      const auto twice = std::ranges::adjacent_find(parts_);
      if (!options_.multi_label && twice != parts_.end() && parse_number(*twice)) {
        refuse_line(rows_.line(), "has a number twice. For class numbers, pass multi_label=True.");
      }
    } else if (parts_.size() != width_ || parts_.empty()) {
      if (may_be_sets_) return read_as_sets();
      refuse_line(rows_.line(), "has ", parts_.size(), " labels, and the lines before it ", *width_,
                  ". For sets of classes, pass multi_label=True.");
    }
    const std::size_t before = labels_.values.size();
    for (std::size_t place = 0; place < parts_.size(); ++place) {
      if (format_.names ? !add_name(place, is_sample) : !add_number(place, is_sample)) return false;
    }
    if (!is_sample) labels_.values.resize(before);
    if (is_sample && format_.sets) labels_.ends.push_back(std::ssize(labels_.values));
    return true;
  }

  bool finish() {
    if (decimal_point_ && points_may_be_thousands_ && !options_.label_dtype) {
      refuse_line(decimal_point_.line, "has the label ", decimal_point_.text,
                  ", which is ambiguous in a list with semicolons. Remove a point that marks "
                  R"(thousands; for a decimal point, pass label_dtype="float32".)");
    }
    if (missing_) refuse_missing(missing_);
    if (!width_) return true;
    if (format_.names) {
      const std::vector<std::string> names = texts_of(names_);
      LabelTexts texts = {names, rows_.columns, 2 * std::ssize(names) > row_count_};
      std::erase_if(texts.texts, is_missing);
      const bool is_open = given_.empty() && !options_.labels_are_names;
      const bool is_split = !format_.separators.empty();
      const auto is_joined_by = [&](char separator) {
        if (!may_be_sets_ || has_lists_ || !options_.label_separators.empty()) return false;
        if (is_split) return separator != ' ' && texts.are_joined_by(separator, given_, false);
        if (!format_.sets) return texts.are_joined_by(separator, given_, is_open);
        const auto has_it = [&](auto& c) {
          return c.find(separator) < c.size() && !given_.contains(c);
        };
        return std::ranges::any_of(texts.texts, has_it);
      };
      format_.captions = is_open && !options_.multi_label && !is_split && texts.are_captions();
      if (format_.captions) return false;
      for (const std::string_view separator : {"|", ";", ",", " "}) {
        const bool is_new = format_.separators.find(separator) == std::string::npos;
        if (is_new && is_joined_by(separator[0])) return read_as_sets(separator);
      }
      if (given_.empty()) labels_.classes = find_classes(names);
      number_names(names);
    }
    for (std::int64_t number = 0; given_.empty() && number <= largest_; ++number) {
      labels_.classes.push_back(std::to_string(number));
    }
    const std::int64_t width = format_.sets ? labels_.classes.size() : *width_;
    if (width == 0) throw ConfigError("no row has a label. Pass label=[] to read none.");
    labels_.shape = format_.sets || has_lists_ || options_.labels ? Shape{width} : Shape{};
    return true;
  }

 private:
  /// The first cell of some kind.
  struct Example {
    std::string text;
    std::int64_t line = 0;

    void note(std::string_view cell, std::int64_t at) {
      if (line == 0) *this = {std::string(cell), at};
    }
    explicit operator bool() const { return line > 0; }
  };

  bool read_as_sets(std::string_view separator = "") {
    format_ = {.sets = true, .separators = format_.separators.append(separator)};
    return false;
  }

  bool add_number(std::size_t place, bool is_sample) {
    const std::string_view cell = parts_[place];
    const std::int64_t line = rows_.line();
    const auto refuse_label = [&](const auto&... fault) {
      refuse_line(line, "has the label ", cell, fault...);
    };
    const bool is_given = options_.label_dtype.has_value();
    std::optional<Number> number = parse_number(cell);
    if (is_missing(cell) && !given_.contains(cell)) {
      if (is_sample && !holds_reals_) missing_.note(cell, line);
      labels_.values.push_back(std::bit_cast<std::int64_t>(number ? number->real : kNoLabel));
      return true;
    }
    if (rows_.has_decimal_commas && !format_.sets && cell.find('.') != std::string_view::npos) {
      decimal_point_.note(cell, line);
      points_may_be_thousands_ &= may_be_thousands(cell);
    }
    if (rows_.has_decimal_commas && !format_.sets && !number) {
      std::string with_point(cell);
      std::ranges::replace(with_point, ',', '.');
      number = parse_number(with_point);
      decimal_comma_.note(cell, line);
    }
    format_.names = !number || !(std::isfinite(number->real) || (is_given && holds_reals_));
    if (format_.names) return false;
    if (decimal_comma_ && decimal_point_) {
      refuse_line(line, "makes the decimal mark ambiguous: the list has both ",
                  quote(decimal_comma_.text), " and ", quote(decimal_point_.text));
    }
    const std::int64_t integer = number->integer.value_or(-1);
    if (!given_.empty() && (integer < 0 || integer >= std::ssize(given_))) {
      refuse_label(", and ", given_.size(), " classes were given");
    }
    if (format_.sets) {
      if (integer < 0 || (given_.empty() && integer >= kMostClasses)) {
        refuse_label(" in a set of classes, whose numbers must be whole and below ", kMostClasses,
                     ". If they are names, pass label_dtype=str.");
      }
      largest_ = std::max(largest_, integer);
    } else if (!holds_reals_ && !(number->integer && fits(integer, labels_.dtype))) {
      format_.reals = !is_given && cell.find_first_not_of("+-0123456789") < cell.size();
      if (format_.reals) return false;
      refuse_label(", which ", Choice(labels_.dtype).name(),
                   " cannot hold. Pass another label_dtype.");
    } else if (labels_.dtype == DType::kFloat32 && std::isfinite(number->real) &&
               std::abs(number->real) > FLT_MAX) {
      refuse_label(R"(. Pass label_dtype="float64" to hold it.)");
    }
    labels_.values.push_back(holds_reals_ ? std::bit_cast<std::int64_t>(number->real) : integer);
    return true;
  }

  bool add_name(std::size_t place, bool is_sample) {
    const std::string_view cell = parts_[place];
    const std::int64_t number = number_of(cell, names_);
    lines_.resize(names_.size());
    places_.resize(names_.size(), place);
    if (lines_[number] == 0 && (is_sample || !is_missing(cell))) lines_[number] = rows_.line();
    labels_.values.push_back(number);
    // Lists are vectors only if each name keeps its place, as a colour before a shape does.
    const bool has_moved = has_lists_ && places_[number] != place && !is_missing(cell);
    return !(has_moved && may_be_sets_ && !format_.sets) || read_as_sets();
  }

  /// One odd cell among numbers would turn them all into names, and so renumber them.
  std::vector<std::string> find_classes(std::span<const std::string> names) const {
    Example number;
    Example formatted;
    Example word;
    bool has_signs = false;
    for (std::size_t at = 0; at < names.size(); ++at) {
      const std::string& name = names[at];
      if (is_missing(name)) continue;
      if (!options_.labels_are_names && !is_utf8(name)) refuse_encoding(lines_[at], "a label");
      const bool is_number = std::isfinite(parse_number(name).value_or(Number{kNoLabel, {}}).real);
      Example& kind = is_number ? number : is_formatted_number(name) ? formatted : word;
      kind.note(name, lines_[at]);
      has_signs |= name.size() == 1 && !ascii::is_alphanumeric(name[0]);
    }
    // Beside "+", "-" is a class. So is NA, if label_dtype=str can have no other purpose.
    const bool is_meant = options_.labels_are_names && !number;
    std::vector<std::string> classes(names.begin(), names.end());
    std::erase_if(classes, [&](const std::string& name) {
      return is_meant ? name.empty() : is_missing(name) && !(has_signs && name.size() == 1);
    });
    std::ranges::sort(classes);
    if (options_.labels_are_names) return classes;
    if (formatted && !word) {
      refuse_line(formatted.line, "has the label ", quote(formatted.text),
                  ", which is ambiguous. Write numbers plainly, as in -1234.5. ", kAsNames);
    }
    if (word && holds_reals_) {
      refuse_line(word.line, "has the label ", quote(word.text), ", which is not a number. ",
                  "For names with a real label_dtype, pass classes= too.");
    }
    if (number && word) {
      refuse_line(std::max(number.line, word.line), "makes the labels ambiguous: line ",
                  number.line, " has the number ", number.text, ", and line ", word.line,
                  " the name ", quote(word.text), ". ", kAsNames);
    }
    if (!options_.match_case) check_spellings(classes);
    return classes;
  }

  /// Replaces the numbers that the names got as they came with their positions among the classes.
  void number_names(std::span<const std::string> names) {
    const std::vector<std::string>& classes = labels_.classes;
    if (!holds_reals_ && !format_.sets && !fits(std::ssize(classes) - 1, labels_.dtype)) {
      refuse_list(Choice(labels_.dtype).name(), " cannot hold ", classes.size(),
                  " classes. Pass another label_dtype.");
    }
    const TextMap<std::int64_t> exact = labels_by_name(classes);
    TextMap<std::int64_t> alike;
    for (std::size_t at = 0; at < given_.size() && !options_.match_case; ++at) {
      alike.emplace(fold_spelling(classes[at]), at);
    }
    std::vector<std::int64_t> numbers;
    for (const std::string& name : names) {
      const std::int64_t line = lines_[numbers.size()];
      double number = kNoLabel;
      if (const auto found = exact.find(name); found != exact.end() && !name.empty()) {
        number = static_cast<double>(found->second);
      } else if (is_missing(name)) {
        if (line > 0 && !holds_reals_) refuse_missing({name, line});
      } else if (const auto twin = alike.find(fold_spelling(name)); twin != alike.end()) {
        number = static_cast<double>(twin->second);
      } else {
        refuse_line(line, "has the label ", quote(name),
                    ", which is not among the classes given: ", first_few(classes));
      }
      const bool as_bits = holds_reals_ || std::isnan(number);
      numbers.push_back(as_bits ? std::bit_cast<std::int64_t>(number) : std::llround(number));
    }
    for (std::int64_t& value : labels_.values) value = numbers[value];
  }

  [[noreturn]] void refuse_missing(const Example& cell) const {
    const bool is_blank = cell.text.empty();
    const std::string what = is_blank ? "a blank label" : quote(cell.text) + " in place of a label";
    const char* way = R"(With label_dtype="float32", and classes= for names, it is NaN.)";
    if (format_.sets) way = "With multi_label=True, a blank stands for no class.";
    if (format_.names && !is_blank) way = "If it is a class, name all the classes in classes=.";
    refuse_line(cell.line, "has ", what,
                ". Leave such rows out with where=, or pass label=[] to read no labels. ", way);
  }

  const ImageListOptions& options_;
  const ListReader& rows_;
  LabelFormat& format_;
  Labels& labels_;
  TextMap<std::int64_t> given_;  // The options' classes.
  bool may_be_sets_;
  bool holds_reals_;
  bool has_lists_ = false;
  std::int64_t row_count_ = 0;
  std::optional<std::size_t> width_;
  std::vector<std::string> parts_;   // Of the current row.
  TextMap<std::int64_t> names_;      // Numbered as they come.
  std::vector<std::int64_t> lines_;  // Where each name first came,
  std::vector<std::size_t> places_;  // and as which of that row's labels.
  std::int64_t largest_ = -1;        // Of the numbers in sets.
  Example missing_;
  Example decimal_comma_;
  Example decimal_point_;
  bool points_may_be_thousands_ = true;
};

}  // namespace

void Labels::copy(std::int64_t row, std::span<std::byte> into) const {
  static_assert(std::endian::native == std::endian::little);
  const std::int64_t size = static_cast<std::int64_t>(size_of(dtype));
  const auto put = [&](std::int64_t place, std::int64_t bits) {
    if (dtype == DType::kFloat32) {
      bits = std::bit_cast<std::int32_t>(static_cast<float>(std::bit_cast<double>(bits)));
    }
    std::memcpy(into.data() + place * size, &bits, size);
  };
  if (ends.empty()) {
    const std::int64_t width = std::ssize(into) / size;
    for (std::int64_t place = 0; place < width; ++place) put(place, values[row * width + place]);
    return;
  }
  std::ranges::fill(into, std::byte{0});
  for (std::int64_t at = row == 0 ? 0 : ends[row - 1]; at < ends[row]; ++at) {
    put(values[at], is_real(dtype) ? std::bit_cast<std::int64_t>(1.0) : 1);
  }
}

bool read_labels(ListReader& rows, const ImageListOptions& options,
                 const std::function<bool()>& take_row, LabelFormat& format, Labels& labels) {
  LabelParser parser(options, rows, format, labels);
  while (rows.next()) {
    if (!parser.add_row(take_row())) return false;
  }
  return parser.finish();
}

}  // namespace feedline
