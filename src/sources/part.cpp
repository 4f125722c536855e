#include "sources/part.h"

#include <map>

#include "feedline/sources/concat.h"
#include "feedline/sources/subset.h"
#include "feedline/sources/zip.h"

namespace feedline {
namespace {

using LabelsOfWholes = std::map<const Source*, std::vector<std::int64_t>>;

/// Appends one for each sample and returns true, or appends none.
// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than reading a sample does.
bool append_labels(const Source& source, LabelsOfWholes& wholes,
                   std::vector<std::int64_t>& labels) {
  if (const auto* subset = dynamic_cast<const Subset*>(&source)) {
    const Source& whole = *subset->source();
    const auto [known, is_new] = wholes.try_emplace(&whole);
    if (is_new) append_labels(whole, wholes, known->second);
    if (std::ssize(known->second) != whole.size()) return false;
    for (const std::int64_t index : subset->indices()) labels.push_back(known->second[index]);
    return true;
  }
  if (const auto* chain = dynamic_cast<const Concat*>(&source)) {
    const std::size_t size_before = labels.size();
    for (const AnySource& part : chain->sources()) {
      if (append_labels(*part, wholes, labels)) continue;
      labels.resize(size_before);
      return false;
    }
    return true;
  }
  if (const auto* zip = dynamic_cast<const Zip*>(&source)) {
    for (const AnySource& part : zip->sources()) {
      if (append_labels(*part, wholes, labels)) return true;
    }
    return zip->size() == 0;
  }
  const std::vector<std::int64_t> own = source.labels();
  if (std::ssize(own) != source.size()) return false;
  labels.insert(labels.end(), own.begin(), own.end());
  return true;
}

}  // namespace

std::vector<std::int64_t> combined_labels(const Source& combination) {
  LabelsOfWholes wholes;
  std::vector<std::int64_t> labels;
  append_labels(combination, wholes, labels);
  return labels;
}

}  // namespace feedline
