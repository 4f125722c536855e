#include "sources/coco/categories.h"

#include <algorithm>
#include <optional>

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"
#include "io/open.h"
#include "sources/listing.h"
#include "sources/splits.h"
#include "sources/zip_archive/paths.h"

namespace feedline {
namespace {

constexpr std::string_view kNoClass = "N/A";

/// What the file gives by itself.
CocoLabels own_labels(const CocoFile& file, const CocoOptions& options) {
  constexpr std::int64_t kMostLabels = 1 << 20;
  CocoLabels labels;
  labels.are_ids = !options.dense_labels;
  const std::int64_t first = options.masks == CocoMasks::kSemantic ? 1 : 0;
  for (const auto& [id, name] : file.categories) {
    labels.by_id.emplace(id, labels.are_ids ? id : first + std::ssize(labels.by_id));
  }
  for (const auto& [id, label] : labels.by_id) {
    if (label < 0 || label >= kMostLabels) return {labels.by_id, {}, labels.are_ids};
    labels.classes.resize(label, std::string(kNoClass));
    labels.classes.push_back(file.categories.at(id));
  }
  return labels;
}

CocoLabels labels_among(const std::vector<std::string>& classes, const CocoFile& file,
                        const CocoLabels& own) {
  TextMap<std::vector<std::int64_t>> positions;
  for (std::int64_t at = 0; at < std::ssize(classes); ++at) positions[classes[at]].push_back(at);
  CocoLabels labels = {{}, classes};
  for (const auto& [id, name] : file.categories) {
    const auto found = positions.find(name);
    if (found == positions.end()) continue;
    // Some tools give a supercategory the name of its only category.
    const bool is_in_place = std::ranges::binary_search(found->second, own.by_id.at(id));
    if (!is_in_place && found->second.size() > 1) {
      throw DataError(concat("its category \"", name,
                             "\" comes twice among the classes. Pass "
                             "classes= with each name once."));
    }
    labels.by_id.emplace(id, is_in_place ? own.by_id.at(id) : found->second.front());
  }
  return labels;
}

/// The first way in which two files' labels mean different things. None if they have no category
/// in common, since they are then no splits of one data set.
std::optional<std::string> find_disagreement(const CocoFile& file, const CocoLabels& own,
                                             const CocoFile& first, const CocoLabels& firsts) {
  TextMap<std::int64_t> labels;
  std::map<std::int64_t, std::string_view> names;
  for (const auto& [id, name] : first.categories) {
    labels[ascii::lower(name)] = firsts.by_id.at(id);
    names.emplace(firsts.by_id.at(id), name);
  }
  std::optional<std::string> found;
  bool is_related = false;
  for (const auto& [id, name] : file.categories) {
    const std::int64_t label = own.by_id.at(id);
    const auto namesake = labels.find(ascii::lower(name));
    const auto rival = names.find(label);
    is_related |= namesake != labels.end();
    if (found || (rival != names.end() && ascii::lower(rival->second) == ascii::lower(name)))
      continue;
    if (namesake != labels.end()) {
      found = concat('"', name, "\" has the label ", label, " here, and ", namesake->second);
    } else if (rival != names.end()) {
      found = concat("the label ", label, " is \"", name, "\" here, and \"", rival->second, '"');
    }
  }
  return is_related ? found : std::nullopt;
}

/// None if the file is missing or is no COCO file.
CocoFile categories_at(const std::string& place, ZipOpener& zips) try {
  if (const auto zipped = zips.open_file(place)) return parse_coco_categories(*zipped->unpack());
  return parse_coco_categories(*open_input(place, InputUse::kScan, zips.store())->scan({}));
} catch (const AccessRefused&) {
  return {};  // S3 says this of a missing object too, to those who may not list the bucket.
} catch (const StorageError&) {
  throw;
} catch (const DataError&) {
  return {};
}

}  // namespace

CocoLabels label_categories(const CocoFile& file, const std::string& place, ZipOpener& zips,
                            const CocoOptions& options) {
  CocoLabels own = own_labels(file, options);
  if (!options.classes.empty()) return labels_among(options.classes, file, own);
  if (file.categories.empty()) return own;
  for (const std::string& split : places_of_earlier_splits(place)) {
    const CocoFile first = categories_at(split, zips);
    if (first.categories.empty()) continue;
    const CocoLabels firsts = own_labels(first, options);
    const std::optional<std::string> disagreement = find_disagreement(file, own, first, firsts);
    if (!disagreement) break;
    CocoLabels aligned = labels_among(firsts.classes, file, own);
    if (aligned.by_id.size() == file.categories.size()) return aligned;
    throw DataError(concat(*disagreement, " in ", shown_path(split),
                           ". Give both the same list of all the names as classes=."));
  }
  return own;
}

}  // namespace feedline
