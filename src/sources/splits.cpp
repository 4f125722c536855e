#include "sources/splits.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <iterator>
#include <set>

#include "core/text.h"
#include "io/ascii.h"
#include "io/directory.h"
#include "io/open.h"
#include "sources/file_names.h"
#include "sources/listing.h"
#include "sources/zip_archive/paths.h"

namespace feedline {
namespace {

/// Of the splits that a data set has, the earliest here sets the class numbers for the others.
constexpr auto kSplitNames =
    std::to_array<std::string_view>({"train", "training", "trainval", "val", "valid", "validation",
                                     "dev", "eval", "test", "testing"});

/// The words of `path` that name a split, as in val2017, pets_val, petsVal and vallist.
std::vector<std::string_view> split_names_in(std::string_view path) {
  const auto is_small = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const auto is_capital = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  std::vector<std::string_view> found;
  for (std::size_t start = 0, end = 0; start < path.size(); start = std::max(end, start + 1)) {
    end = start;
    while (end < path.size() && is_capital(path[end])) ++end;
    while (end < path.size() && is_small(path[end])) ++end;
    std::string_view word = path.substr(start, end - start);
    for (const std::string_view ending : {"list", "set", "data", "labels"}) {
      if (word.ends_with(ending)) word.remove_suffix(ending.size());
    }
    if (is_split_name(word)) found.push_back(word);
  }
  return found;
}

/// Sorted. None if there is no such folder.
std::vector<std::string> class_folders_in(const std::string& path, ZipOpener& zips) {
  std::vector<std::string> folders;
  const auto visit = [&](std::string_view name, bool is_directory) {
    if (is_directory && !name.starts_with('.') && !is_litter(name, true))
      folders.emplace_back(name);
  };
  if (const std::optional<ZipFolder> zip = zips.open_folder(path)) {
    zip->archive->index().list(zip->past_top_folder().path,
                               [&](auto name, auto* file) { visit(name, file == nullptr); });
  } else if (detail::is_address(path)) {
    // HTTP has no folders, so this is an archive that the server lacks.
    if (Address::parse(path).is_http()) return folders;
    const ListingPage top = zips.store().list(Address::parse(path).as_folder(), false);
    for (const std::string_view folder : top.folders) {
      visit(file_name_of(folder.substr(0, folder.size() - 1)), true);
    }
  } else if (std::filesystem::is_directory(look_up(path))) {
    list_directory(path, visit);
    const DirectoryId root = identify_directory(path);
    std::erase_if(folders, [&](const std::string& folder) {
      return identify_directory(concat(path, '/', folder)) == root;
    });
  }
  std::ranges::sort(folders);
  return folders;
}

[[noreturn]] void refuse_unlisted_split(const std::string& root, const std::string& split,
                                        const Error& error) {
  throw ConfigError(concat(root, " takes its class numbers from ", shown_path(split),
                           ", if that exists, but it cannot be listed (", error.what(),
                           "). Pass the training set's classes as classes=."));
}

}  // namespace

bool is_split_name(std::string_view name) {
  return std::ranges::count(kSplitNames, ascii::lower(name)) > 0;
}

std::vector<std::string> earlier_splits(std::string_view path) {
  std::size_t start = path.size();
  for (int slashes = 0; start > 0 && slashes < 3;) slashes += path[--start] == '/' ? 1 : 0;
  std::vector<std::string_view> words = split_names_in(path.substr(start));
  std::vector<std::string> paths;
  if (words.empty()) return paths;
  std::ranges::reverse(words);
  const std::string own = ascii::lower(words.front());
  for (std::size_t split = 0; kSplitNames[split] != own; ++split) {
    std::string other(path);
    // The last word is replaced first, and then each equal one too, as in val/val.csv.
    for (const std::string_view word : words) {
      if (ascii::lower(word) != own) continue;
      std::string name(kSplitNames[split]);
      for (std::size_t at = 0; at < name.size(); ++at) {
        if (word[std::min<std::size_t>(at, 1)] <= 'Z') name[at] += 'A' - 'a';
      }
      paths.push_back(other.replace(word.data() - path.data(), word.size(), name));
    }
  }
  return paths;
}

std::vector<std::string> places_of_earlier_splits(const std::string& place) {
  if (!detail::is_address(place))
    return earlier_splits(std::filesystem::absolute(place).lexically_normal().native());
  const Address address = Address::parse(place);
  const std::size_t end =
      std::min(address.is_http() ? place.find('?') : place.size(), place.size());
  const std::size_t host = address.is_http() ? place.find("//") + 2 : address.origin().size();
  const std::size_t start = std::min(place.find('/', host), end);
  std::vector<std::string> places = earlier_splits(place.substr(start, end - start));
  for (std::string& other : places) other.insert(0, place, 0, start).append(place, end);
  return places;
}

std::vector<std::string> classes_of_split(const std::string& place,
                                          const std::vector<std::string>& own, ZipOpener& zips) {
  if (own.empty()) return own;
  const std::string root = std::filesystem::path(shown_path(place)) / "";
  std::string path =
      is_address(place) ? place : std::filesystem::absolute(place).lexically_normal().string();
  const bool has_query = is_address(place) && !Address::parse(place).query.empty();
  while (!has_query && path.ends_with('/')) path.pop_back();
  for (const std::string& split : places_of_earlier_splits(path)) {
    std::vector<std::string> first;
    try {
      first = class_folders_in(split, zips);
    } catch (const ConfigError& error) {
      refuse_unlisted_split(root, split, error);
    } catch (const AccessRefused& error) {
      refuse_unlisted_split(root, split, error);
    } catch (const DataError& error) {
      refuse_to_open(shown_path(split), error);
    }
    if (first.empty()) continue;
    std::vector<std::string> unknown;
    std::ranges::set_difference(own, first, std::back_inserter(unknown));
    if (unknown.empty()) return first;
    const auto fold = [](const std::string& name) { return ascii::lower(name); };
    // Images with no labels are often put in one folder, such as test/unknown.
    if (own.size() == 1 || keeps_own_classes(own, first, fold)) break;
    throw ConfigError(concat(root, " has classes that ", shown_path(split),
                             " lacks: ", first_few(unknown),
                             ". Their labels would mean different things. Give both the same list "
                             "as classes=."));
  }
  return own;
}

void refuse_splits_as_classes(const std::string& root, std::span<const std::string> folders,
                              std::span<const std::int64_t> counts, const PathTable& files) {
  // A word such as "train" is not enough, as in bullet_train: the same name must come as two
  // splits.
  std::set<std::string> paired;
  for (const std::string& folder : folders) {
    for (const std::string& earlier : earlier_splits(folder)) {
      if (std::ranges::binary_search(folders, earlier)) paired.insert({folder, earlier});
    }
  }
  std::vector<std::string> splits;
  std::size_t filled = 0;
  bool has_subfolders = false;
  std::int64_t end = 0;
  for (std::size_t at = 0; at < folders.size(); ++at) {
    if (counts[at] == 0) continue;
    ++filled;
    end += counts[at];
    if (!is_split_name(folders[at]) && !paired.contains(folders[at])) continue;
    splits.push_back(folders[at]);
    has_subfolders |= files[end - 1].folder.size() > folders[at].size() + 1;
  }
  // A single folder named "train" among other classes is taken for the vehicle.
  const bool are_splits = splits.size() > 1 ? has_subfolders || 2 * splits.size() >= filled
                                            : has_subfolders && filled == 1;
  if (!are_splits) return;
  const std::string& first = *std::ranges::min_element(
      splits, {}, [](const std::string& split) { return earlier_splits(split).size(); });
  throw ConfigError(concat("the folders ", first_few(splits), " of ", root,
                           " are splits of a data set, not classes. Give one of them, such as ",
                           root, first,
                           ". If they are your classes, pass classes= with all of their names."));
}

}  // namespace feedline
