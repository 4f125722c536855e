#include "ops/ranges.h"

#include <cmath>
#include <iomanip>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

std::string wording(Bounds allowed) {
  const auto [least, most] = allowed;
  if (std::isinf(most)) return concat("at least ", least);
  return concat(std::setprecision(10), "from ", least, " to ", most);
}

}  // namespace

void check_within(std::string_view op, std::string_view name, double value, Bounds allowed) {
  if (value >= allowed[0] && value <= allowed[1]) return;
  throw ConfigError(concat(op, ": ", name, " must be ", wording(allowed), ", not ", value));
}

void check_bounds(std::string_view op, std::string_view name, Bounds bounds, Bounds allowed) {
  if (allowed[0] <= bounds[0] && bounds[0] <= bounds[1] && bounds[1] <= allowed[1]) return;
  throw ConfigError(concat(op, ": ", name, " must be (low, high), in that order and ",
                           wording(allowed), ", not (", join(bounds), ")"));
}

}  // namespace feedline
