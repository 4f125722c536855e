// JSON Lines: an object on each line, whose keys stand for columns.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/text.h"
#include "feedline/limits.h"
#include "sources/list/columns.h"
#include "sources/list/faults.h"
#include "sources/list/line_reader.h"
#include "sources/list/rows.h"
#include "sources/listing.h"
#include "sources/plain_text.h"

namespace feedline {
namespace {

/// One line's keys and values, as text. It builds no tree, and keeps its memory between lines.
class Record final : public nlohmann::json_sax<nlohmann::json> {
 public:
  struct Entry {
    std::string key;
    std::size_t first_value = 0;
    std::size_t values = 0;
    bool is_array = false;
    bool is_nested = false;
  };

  void parse(std::string_view text, std::int64_t line) {
    line_ = line;
    entry_count_ = value_count_ = 0;
    if (!text.starts_with('{')) refuse_line(line, concat("is not a JSON object: ", quote(text)));
    nlohmann::json::sax_parse(text.begin(), text.end(), this);
  }

  std::span<const Entry> entries() const { return std::span(entries_).first(entry_count_); }
  std::span<const std::string> values(const Entry& entry) const {
    return std::span(values_).subspan(entry.first_value, entry.values);
  }

  /// Its values are plain, or a flat array.
  const Entry& at(const std::string& key) const {
    const auto has_key = [&](const Entry& entry) { return entry.key == key; };
    const auto found = std::find_if(entries().begin(), entries().end(), has_key);
    if (found == entries().end()) refuse_line(line_, concat("has no ", quote(key)));
    if (std::any_of(found + 1, entries().end(), has_key)) {
      refuse_line(line_, concat("has ", quote(key), " twice"));
    }
    if (found->is_nested) refuse_line(line_, concat("has nested values in ", quote(key)));
    return *found;
  }

  const std::string& single(const std::string& key) const {
    const Entry& entry = at(key);
    if (entry.is_array) refuse_line(line_, concat("has an array in ", quote(key)));
    return values(entry).front();
  }

  bool null() override { return add(""); }
  bool boolean(bool value) override { return number_integer(value ? 1 : 0); }
  bool number_integer(number_integer_t value) override { return add(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override {
    // The library writes the locale's decimal mark into the text.
    std::string plain = text;
    std::replace(plain.begin(), plain.end(), ',', '.');
    return add(plain);
  }
  bool string(string_t& value) override { return add(trim(value)); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool key(string_t& key) override {
    if (depth_ > 1) return true;
    if (entry_count_ == entries_.size()) entries_.emplace_back();
    Entry& entry = entries_[entry_count_++];
    entry = {std::move(entry.key.assign(key)), value_count_};
    return true;
  }

  bool start_object(std::size_t /*size*/) override { return enter(false); }
  bool start_array(std::size_t /*size*/) override { return enter(true); }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override { return --depth_ >= 0; }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    refuse_line(line_, concat("is not valid JSON, at byte ", position,
                              ". JSON Lines has one whole object on each line, in UTF-8."));
  }

 private:
  bool add(std::string_view text) {
    Entry& entry = entries_[entry_count_ - 1];
    if (entry.is_nested) return true;
    if (value_count_ == values_.size()) values_.emplace_back();
    std::string& value = values_[value_count_++];
    value.clear();
    value.append(text);
    ++entry.values;
    return true;
  }

  bool enter(bool is_array) {
    if (++depth_ > max_depth_) {
      refuse_line(line_, concat("nests deeper than ", max_depth_,
                                " levels. Raise max_json_depth with set_limits."));
    }
    if (depth_ == 1) return true;
    Entry& entry = entries_[entry_count_ - 1];
    (is_array && depth_ == 2 ? entry.is_array : entry.is_nested) = true;
    return true;
  }

  int max_depth_ = limits().max_json_depth;
  int depth_ = 0;
  std::int64_t line_ = 0;
  std::vector<Entry> entries_;
  std::vector<std::string> values_;
  std::size_t entry_count_ = 0;
  std::size_t value_count_ = 0;
};

bool read_record(LineReader& lines, Record& record) {
  while (const std::optional<std::string_view> line = lines.next()) {
    if (trim(*line).empty()) continue;
    record.parse(trim(*line), lines.number());
    return true;
  }
  return false;
}

std::vector<ColumnSurvey> survey(const ListInput& input) {
  LineReader lines(input.bytes, input.options.encoding);
  Record record;
  TextMap<std::size_t> positions;
  std::vector<ColumnSurvey> columns;
  bool found_image = false;
  for (std::size_t row = 0; row < ListReader::kHeadRows && read_record(lines, record); ++row) {
    for (const Record::Entry& entry : record.entries()) {
      const std::size_t position = number_of(entry.key, positions);
      if (position == columns.size()) columns.push_back({entry.key});
      if (entry.is_nested || entry.values == 0) continue;
      ColumnSurvey& column = columns[position];
      const std::string& value = record.values(entry).front();
      column.is_used = true;
      column.names_images = column.names_images || (!entry.is_array && input.names_image(value));
      found_image |= column.names_images;
    }
  }
  if (!found_image && !input.options.path) {
    refuse_list_without_images(*LineReader(input.bytes, input.options.encoding).next());
  }
  return columns;
}

class JsonLinesReader final : public ListReader {
 public:
  explicit JsonLinesReader(const ListInput& input)
      : lines_(input.bytes, input.options.encoding),
        columns_(survey(input)),
        chosen_(choose_columns(columns_, true, input.options)),
        has_vectors_(input.options.labels.has_value()),
        expects_no_label_(chosen_.labels.empty() && !input.options.labels) {}

  const ListRow* next() override {
    if (!read_record(lines_, record_)) return nullptr;
    row_.line = lines_.number();
    row_.path = record_.single(columns_[chosen_.path].name);

    for (const Record::Entry& entry : record_.entries()) {
      if (expects_no_label_ && entry.key == "label") {
        refuse_line(row_.line, "has a label, and the first lines have none. Pass label=[].");
      }
    }
    row_.labels.clear();
    for (const std::size_t column : chosen_.labels) {
      const Record::Entry& label = record_.at(columns_[column].name);
      const std::span<const std::string> values = record_.values(label);
      if (values.empty()) refuse_line(row_.line, concat("has nothing in ", quote(label.key)));
      row_.labels.insert(row_.labels.end(), values.begin(), values.end());
      has_vectors_ |= label.is_array;
    }
    if (row_.labels.size() != label_count_.value_or(row_.labels.size())) {
      refuse_line(row_.line, concat("has ", row_.labels.size(), " labels, and the lines before it ",
                                    *label_count_, ". Give each class a 0 or a 1."));
    }
    label_count_ = row_.labels.size();
    row_.filtered.clear();
    for (const std::size_t column : chosen_.filtered) {
      row_.filtered.emplace_back(record_.single(columns_[column].name));
    }
    return &row_;
  }

  bool has_label_vectors() const override { return has_vectors_; }

 private:
  LineReader lines_;
  Record record_;
  std::vector<ColumnSurvey> columns_;
  ChosenColumns chosen_;
  bool has_vectors_;
  bool expects_no_label_;
  std::optional<std::size_t> label_count_;
  ListRow row_;
};

}  // namespace

std::unique_ptr<ListReader> read_json_lines(const ListInput& input) {
  return std::make_unique<JsonLinesReader>(input);
}

}  // namespace feedline
