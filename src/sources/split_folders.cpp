#include "sources/split_folders.h"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <set>

#include "core/text.h"
#include "io/directory.h"
#include "io/remote/store.h"
#include "sources/file_names.h"
#include "sources/listing.h"
#include "sources/opening.h"
#include "sources/splits.h"

namespace feedline {
namespace {

/// Sorted. None if there is no such folder.
std::vector<std::string> class_folders_in(const std::string& path, const RemoteStore& store) {
  std::vector<std::string> folders;
  const auto visit = [&](std::string_view name, bool is_directory) {
    if (is_directory && !name.starts_with('.') && !is_litter(name, true))
      folders.emplace_back(name);
  };
  if (detail::is_address(path)) {
    const ListingPage top = store.list(Address::parse(path).as_folder(), false);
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
  throw ConfigError(concat(root, " takes its class numbers from ", split,
                           ", if that exists, but it cannot be listed (", error.what(),
                           "). Pass the training set's classes as classes=."));
}

}  // namespace

std::vector<std::string> classes_of_split(const std::string& root,
                                          const std::vector<std::string>& own,
                                          const RemoteStore& store) {
  if (own.empty()) return own;
  std::string path =
      is_address(root) ? root : std::filesystem::absolute(root).lexically_normal().string();
  while (path.ends_with('/')) path.pop_back();
  for (const std::string& split : places_of_earlier_splits(path)) {
    std::vector<std::string> first;
    try {
      first = class_folders_in(split, store);
    } catch (const ConfigError& error) {
      refuse_unlisted_split(root, split, error);
    } catch (const AccessRefused& error) {
      refuse_unlisted_split(root, split, error);
    } catch (const DataError& error) {
      refuse_to_open(split, error);
    }
    if (first.empty()) continue;
    std::vector<std::string> unknown;
    std::ranges::set_difference(own, first, std::back_inserter(unknown));
    if (unknown.empty()) return first;
    const auto fold = [](const std::string& name) { return ascii::lower(name); };
    // Images with no labels are often put in one folder, such as test/unknown.
    if (own.size() == 1 || keeps_own_classes(own, first, fold)) break;
    throw ConfigError(concat(root, " has classes that ", split, " lacks: ", first_few(unknown),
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
  // One train among other classes is a vehicle.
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
