#include "sources/listing.h"

#include <algorithm>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {

TextMap<std::int64_t> labels_by_name(std::span<const std::string> classes) {
  TextMap<std::int64_t> labels;
  for (const std::string& name : classes) {
    if (!labels.emplace(name, labels.size()).second) {
      throw ConfigError(concat("classes has \"", name, "\" twice"));
    }
  }
  return labels;
}

std::string first_few(std::span<const std::string> names, std::size_t shown) {
  const std::string text = join(names.first(std::min(names.size(), shown)));
  return names.size() > shown ? concat(text, " and ", names.size() - shown, " more") : text;
}

}  // namespace feedline
