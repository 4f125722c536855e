#include "fields/segment.h"

#include <cmath>
#include <vector>

#include "fields/numbers.h"

namespace feedline {
namespace {

std::optional<std::size_t> find_bound(const StageSpec& stage, const std::string& name) {
  const auto field = std::ranges::find(stage.schema, name, &Field::name);
  if (field == stage.schema.end()) return std::nullopt;
  if (!holds_reals(*field) || !field->shape.empty()) {
    throw ConfigError(concat(stage.owner, " field \"", name,
                             "\" bounds a part of a file, so it must be one number of seconds. "
                             "If it means something else, rename it."));
  }
  return field - stage.schema.begin();
}

}  // namespace

Segment::Segment(const StageSpec& stage, const std::string& name)
    : schema_(stage.schema),
      start_(find_bound(stage, name + "_start")),
      end_(find_bound(stage, name + "_end")) {}

TimeSpan Segment::of(Sample& sample) const {
  const auto read = [&](std::optional<std::size_t> position, double open) {
    if (!position) return open;
    const double bound = load_real(sample[*position].bytes().data(), sample[*position].dtype());
    return std::isnan(bound) ? open : bound;
  };
  const TimeSpan span = {read(start_, TimeSpan().start), read(end_, TimeSpan().end)};
  if (span.start < span.end) return span;
  throw DataError(concat("its part starts at ", span.start, " s, and ends at ", span.end, " s"));
}

std::string Segment::explain() const {
  std::vector<std::string> names;
  if (start_) names.push_back(schema_[*start_].name);
  if (end_) names.push_back(schema_[*end_].name);
  return names.empty() ? "" : concat("  use the part within ", join(names, " and "), "\n");
}

}  // namespace feedline
