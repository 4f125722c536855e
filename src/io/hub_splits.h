#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace feedline {

class RemoteStore;

/// A part of a data set on the Hub, by the names that `datasets.load_dataset` takes.
struct HubSplit {
  std::string config = {};  ///< By default the one that is marked so, or the only one.
  std::string split = {};   ///< By default "train", or the only one.
};

/// As expand_place(), but an hf:// address without a path stands for the files of one split, of
/// those for whose path `is_data` holds. They are found as `datasets` finds them, and come in its
/// order. Throws ConfigError if there are none, or if `wanted` names anything for another place.
std::vector<std::string> expand_data_set(const std::string& place, const HubSplit& wanted,
                                         const std::function<bool(std::string_view)>& is_data,
                                         const RemoteStore& store);

}  // namespace feedline
