#include "io/hub_splits.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>

#include "core/text.h"
#include "io/ascii.h"
#include "io/open.h"
#include "io/patterns.h"
#include "io/remote/hub_card.h"

namespace feedline {
namespace {

using Keys = std::vector<std::string>;

/// The entry of that name, which is added if there is none.
template <typename T>
T& entry_named(std::vector<T>& entries, std::string_view name) {
  const auto found = std::find_if(entries.begin(), entries.end(),
                                  [&](const T& entry) { return entry.name == name; });
  return found != entries.end() ? *found : entries.emplace_back(T{std::string(name)});
}

template <typename T>
const T& choose_entry(const std::vector<T>& entries, const std::string& given,
                      const std::string& usual, std::string_view argument) {
  if (given.empty() && entries.size() == 1) return entries.front();
  constexpr std::size_t kMostNamed = 20;
  std::string names;
  for (std::size_t at = 0; at < entries.size(); ++at) {
    if (entries[at].name == (given.empty() ? usual : given)) return entries[at];
    if (at <= kMostNamed)
      names += concat(at > 0 ? ", " : "", at < kMostNamed ? entries[at].name : "...");
  }
  throw DataError(concat(given.empty() ? concat("it has no default ", argument)
                                       : concat("it has no ", argument, " \"", given, '"'),
                         ". Pass one of these as ", argument, "=: ", names));
}

Keys files_of(const CardSplit& split, const std::string& folder, const Keys& files) {
  Keys matches;
  std::set<std::string_view> taken;
  for (const std::string& pattern : split.patterns) {
    const std::string whole = (std::filesystem::path(folder) / pattern).lexically_normal();
    const std::string_view start = std::string_view(whole).substr(0, whole.find_first_of("*?["));
    for (auto file = std::lower_bound(files.begin(), files.end(), start);
         file != files.end() && file->starts_with(start); ++file) {
      if (matches_wildcards(whole, *file) && taken.insert(*file).second) matches.push_back(*file);
    }
  }
  return matches;
}

/// `shapes` have a @ where a word for the split goes.
std::vector<CardSplit> splits_by_keyword(const Keys& shapes) {
  std::vector<CardSplit> splits;
  for (const Keys& words : {Keys{"train", "training"}, Keys{"validation", "valid", "dev", "val"},
                            Keys{"test", "testing", "eval", "evaluation"}}) {
    CardSplit& split = splits.emplace_back(CardSplit{words.front()});
    for (const std::string& word : words) {
      for (std::string shape : shapes)
        split.patterns.push_back(shape.replace(shape.find('@'), 1, word));
    }
  }
  return splits;
}

/// By the rules of `datasets`: data/SPLIT-00000-of-00008, else a word in a folder's name, else one
/// in the file's name. Otherwise all files are for training.
std::vector<CardSplit> splits_by_name(const std::string& folder, const Keys& files) {
  const std::string number = "[0-9][0-9][0-9][0-9][0-9]";
  const std::string ending = concat('-', number, "-of-", number, "*.*");
  std::vector<CardSplit> splits;
  for (const std::string& file : files_of({"", {"data/*" + ending}}, folder, files)) {
    const std::size_t start = file.rfind('/') + 1;
    const std::string name = file.substr(start, file.find('-', start) - start);
    entry_named(splits, name).patterns = {concat("data/", name, ending)};
  }
  for (const Keys& shapes : {Keys{"**/@/**", "**/@[-._ 0-9]*/*/**", "**/*[-._ 0-9]@/**",
                                  "**/*[-._ 0-9]@[-._ 0-9]*/*/**"},
                             Keys{"**/@[-._ 0-9]*", "**/*[-._ 0-9]@[-._ 0-9]*"}}) {
    if (!splits.empty()) break;
    splits = splits_by_keyword(shapes);
    std::erase_if(splits,
                  [&](const CardSplit& split) { return files_of(split, folder, files).empty(); });
  }
  if (splits.empty()) splits.push_back({"train", {"**"}});
  return splits;
}

/// The Hub's own conversion has CONFIG/SPLIT/0000.parquet. A large split has the folders
/// SPLIT-part0 and so on. One of which only the start was converted goes by "partial-SPLIT".
std::vector<CardConfig> configs_of_conversion(const Keys& files) {
  std::vector<CardConfig> configs;
  for (const std::string& file : files) {
    const auto [config, rest] = ascii::split(file, '/');
    const std::string_view folder = ascii::split(rest, '/').first;
    Keys& patterns =
        entry_named(entry_named(configs, config).splits, folder.substr(0, folder.find("-part")))
            .patterns;
    const std::string pattern = concat(config, '/', folder, "/*");
    if (patterns.empty() || patterns.back() != pattern) patterns.push_back(pattern);
  }
  return configs;
}

Keys find_split(const Address& root, const HubSplit& wanted,
                const std::function<bool(std::string_view)>& is_data, const RemoteStore& store) {
  Keys files;
  bool has_card = false;
  for (const ListedObject& file : store.list(root, true).objects) {
    has_card |= file.key == "README.md";
    const bool is_hidden = file.key.starts_with('.') || file.key.find("/.") != std::string::npos;
    if (!is_hidden && is_data(file.key)) files.push_back(file.key);
  }
  if (files.empty()) throw DataError("it has no files of this source's format");
  std::sort(files.begin(), files.end());

  std::vector<CardConfig> configs;
  if (root.revision().starts_with("refs/convert/")) {
    configs = configs_of_conversion(files);
  } else if (has_card) {
    configs = parse_card(store.read_text(root.resolve("README.md")));
  }
  if (configs.empty()) configs.emplace_back();
  std::string usual = "default";
  for (const CardConfig& config : configs) {
    if (config.is_default) usual = config.name;
  }
  CardConfig config = choose_entry(configs, wanted.config, usual, "config");
  if (config.splits.empty()) config.splits = splits_by_name(config.folder, files);
  const CardSplit split = choose_entry(config.splits, wanted.split, "train", "split");
  Keys found = files_of(split, config.folder, files);
  if (found.empty()) {
    throw DataError(concat("its split \"", split.name, "\" has no files of this source's format"));
  }
  for (std::string& file : found) file.insert(0, root.shown());
  return found;
}

}  // namespace

Keys expand_data_set(const std::string& place, const HubSplit& wanted,
                     const std::function<bool(std::string_view)>& is_data,
                     const RemoteStore& store) {
  if (ascii::lower(place).starts_with("hf://")) {
    const Address root = Address::parse(place);
    if (root.path == "/")
      return opening(place, [&] { return find_split(root, wanted, is_data, store); });
  }
  if (!wanted.config.empty() || !wanted.split.empty()) {
    throw ConfigError(concat("config and split choose among the files of a whole data set, as in ",
                             "hf://datasets/owner/name, and not of ", shown_path(place)));
  }
  return expand_place(place, store);
}

}  // namespace feedline
