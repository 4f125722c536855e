// The splits of a data set, such as train and val. They share their class numbers, and are no
// classes themselves.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "sources/path_table.h"

namespace feedline {

class ZipOpener;

/// Whether all of `name` is a split's, in any case.
bool is_split_name(std::string_view name);

/// Where the splits that come before the one at `path` would lie, the earliest first: for
/// "val/labels.csv", "train/labels.csv" and so on. Only the last three parts of the path count.
/// There are none for a training set, or for a path that names no split.
std::vector<std::string> earlier_splits(std::string_view path);

/// As earlier_splits(), for a path or an address, whose query stays as it is. So does its host,
/// since another bucket may be anybody's.
std::vector<std::string> places_of_earlier_splits(const std::string& place);

/// Whether a split keeps its `own` classes rather than take those of the `first` split. It does if
/// they start with the first's, so that no number differs, or if several have nothing in common
/// with them, as in few-shot learning. Names that `fold` makes equal are in common.
template <typename Fold>
bool keeps_own_classes(std::span<const std::string> own, std::span<const std::string> first,
                       Fold fold) {
  if (own.size() >= first.size() && std::ranges::equal(own.first(first.size()), first)) return true;
  std::unordered_set<std::string> known;
  for (const std::string& name : first) known.insert(fold(name));
  const auto is_known = [&](const std::string& name) { return known.contains(fold(name)); };
  return own.size() > 1 && std::ranges::none_of(own, is_known);
}

/// The classes of the folder or archive at `place`, whose class folders are `own`. They are those
/// of the training set beside it, if there is one. Throws ConfigError if that lacks some of `own`.
std::vector<std::string> classes_of_split(const std::string& place,
                                          const std::vector<std::string>& own, ZipOpener& zips);

/// Throws ConfigError if the `folders` of `root` are splits. `files` holds their images, and
/// `counts` tells how many each has.
void refuse_splits_as_classes(const std::string& root, std::span<const std::string> folders,
                              std::span<const std::int64_t> counts, const PathTable& files);

}  // namespace feedline
