#include "sources/list/row_filter.h"

#include <algorithm>

#include "core/text.h"
#include "sources/list/faults.h"
#include "sources/plain_text.h"

namespace feedline {
namespace {

std::optional<std::int64_t> integer_in(std::string_view text) {
  const std::optional<Number> number = parse_number(text);
  return number ? number->integer : std::nullopt;
}

}  // namespace

RowFilter::RowFilter(std::span<const ListFilter> filters) {
  for (const ListFilter& filter : filters) {
    if (filter.values.empty()) throw ConfigError("where= needs at least one value for a column");
    Condition& condition = conditions_.emplace_back();
    for (const std::string& value : filter.values) {
      condition.values.push_back({value, integer_in(value)});
    }
  }
}

bool RowFilter::Condition::accepts(std::string_view cell) {
  constexpr std::size_t kExamples = 10;
  if (examples.size() < kExamples && std::ranges::count(examples, cell) == 0) {
    examples.emplace_back(cell);
  }
  bool is_wanted = false;
  for (Wanted& value : values) {
    if (value.text != cell && !(value.integer && value.integer == integer_in(cell))) continue;
    is_wanted = value.was_found = true;
  }
  return is_wanted;
}

bool RowFilter::keeps(std::span<const std::string_view> cells) {
  bool is_kept = true;
  for (std::size_t at = 0; at < cells.size(); ++at) is_kept &= conditions_[at].accepts(cells[at]);
  return is_kept;
}

void RowFilter::finish() const {
  for (const Condition& condition : conditions_) {
    const auto missing = std::ranges::find(condition.values, false, &Wanted::was_found);
    if (missing == condition.values.end()) continue;
    std::vector<std::string> examples = condition.examples;
    for (std::string& example : examples) example = quote(example);
    throw ConfigError(concat("where= asks for ", quote(missing->text),
                             ", which no row has. Among that column's values are ",
                             join(examples)));
  }
}

}  // namespace feedline
