// JSON Lines: an object on each line, whose keys stand for columns. A cell is the value of a
// string, and the text of a number or an array. That lets through the NaN that Python writes.
#include <simdjson.h>

#include <map>

#include "sources/list/rows.h"
#include "sources/listing.h"
#include "sources/plain_text.h"

namespace feedline {
namespace {

namespace json = simdjson::ondemand;

std::string_view json_cell(json::value value) {
  const std::string_view text = trim(value.raw_json_token());
  if (text.starts_with('"')) return trim(value.get_string().value());
  if (text == "[" || text == "{") return trim(simdjson::to_json_string(value).value());
  return text == "null" ? "" : text == "true" ? "1" : text == "false" ? "0" : text;
}

class JsonLinesReader final : public ListReader {
 public:
  explicit JsonLinesReader(const ListInput& input) : lines_(input.bytes, input.options.encoding) {
    std::vector<ColumnSurvey> survey;
    bool found_image = false;
    std::map<std::size_t, std::vector<std::string>> paths;  // By column.
    const auto note = [&](std::string_view key, std::string_view cell) {
      const std::size_t position = number_of(key, positions_);
      if (position == survey.size()) survey.push_back({std::string(key)});
      const std::string_view inner = cell.starts_with('[') ? trim(cell.substr(1)) : cell;
      if (inner.find_first_of("{[]") == 0 && !input.has_extension(cell)) return;
      ColumnSurvey& column = survey[position];
      column.is_used = true;
      column.names_images = column.names_images || input.names_image(cell);
      found_image |= column.names_images;
      if (column.names_images || Medium::of_name(cell) != nullptr)
        paths[position].emplace_back(cell);
    };
    for (std::size_t row = 0; row < kHeadRows && read_object(note);) ++row;
    if (paths.size() == 1 && !input.options.path) refuse_other_medium(paths.begin()->second, input);
    if (!found_image && !input.options.path) refuse_list_without_images(trim(text_), input);
    columns = choose_columns(survey, true, input);
    expects_no_times_ =
        is_media(input.medium.kind) && !columns.has_times() && !input.options.whole_files;
    expects_no_label_ = columns.labels.empty() && !input.options.labels;
    cells_.resize(survey.size());
    lines_ = LineReader(input.bytes, input.options.encoding);
  }

  bool next() override {
    return read_object([&](std::string_view key, std::string_view cell) {
      const auto found = positions_.find(key);
      if (found != positions_.end()) {
        auto& slot = cells_[found->second];
        if (slot.second == line()) refuse_line(line(), "has ", quote(key), " twice");
        slot = {cell, line()};
      } else if (expects_no_label_ && key == "label") {
        refuse_line(line(), "has a label, and the first lines have none. Pass label=[].");
      } else if (expects_no_times_ && is_start_heading(key)) {
        refuse_line(line(), "has ", quote(key),
                    ", and the first lines have none. Give it to the first line too, or pass "
                    "whole_files=True.");
      }
    });
  }

  std::string_view cell(std::size_t column) const override {
    return cells_[column].second == line() ? cells_[column].first : std::string_view();
  }
  std::int64_t line() const override { return lines_.number(); }

 private:
  /// Gives `take` each key and cell of the next line, and returns false if there is none.
  bool read_object(const std::function<void(std::string_view, std::string_view)>& take) try {
    std::optional<std::string_view> text = lines_.next();
    while (text && trim(*text).empty()) text = lines_.next();
    if (!text) return false;
    text_.assign(trim(*text)).append(simdjson::SIMDJSON_PADDING, ' ');
    json::document document = parser_.iterate(text_.data(), trim(*text).size(), text_.size());
    for (json::field field : document.get_object()) {
      const std::string_view key = field.unescaped_key();
      take(key, json_cell(field.value()));
    }
    if (document.current_location().error() == simdjson::OUT_OF_BOUNDS) return true;
    throw simdjson::simdjson_error(simdjson::TAPE_ERROR);  // Something follows the object.
  } catch (const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::MEMALLOC) throw std::bad_alloc();
    refuse_line(line(), "is not valid JSON. Each line must be one whole object, in UTF-8.");
  }

  LineReader lines_;
  std::string text_;
  json::parser parser_;
  TextMap<std::size_t> positions_;
  std::vector<std::pair<std::string_view, std::int64_t>> cells_;  // With the line of each.
  bool expects_no_label_ = false;
  bool expects_no_times_ = false;
};

}  // namespace

std::unique_ptr<ListReader> read_json_lines(const ListInput& input) {
  return std::make_unique<JsonLinesReader>(input);
}

}  // namespace feedline
