#include "sources/list/faults.h"

#include "core/text.h"
#include "feedline/error.h"
#include "io/remote/address.h"

namespace feedline {

void refuse_line(std::int64_t line, std::string_view fault) {
  throw ConfigError(concat("line ", line, " ", fault));
}

std::string quote(std::string_view text) {
  constexpr std::size_t kShown = 120;
  const std::string clean = without_credentials(text);
  return concat('"', clean.substr(0, kShown), clean.size() > kShown ? "...\"" : "\"");
}

}  // namespace feedline
