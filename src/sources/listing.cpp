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

void Tally::add(std::string_view folder, std::string_view name) {
  *this += Tally{1, std::string(folder).append(name)};
}

Tally& Tally::operator+=(const Tally& other) {
  if (other.count > 0 && (count == 0 || other.example < example)) example = other.example;
  count += other.count;
  return *this;
}

std::string first_few(std::span<const std::string> names, std::size_t shown) {
  const std::string text = join(names.first(std::min(names.size(), shown)));
  return names.size() > shown ? concat(text, " and ", names.size() - shown, " more") : text;
}

}  // namespace feedline
