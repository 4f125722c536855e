#include "sources/coco/poses.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <string_view>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"
#include "sources/listing.h"

namespace feedline {
namespace {

std::string with_side_words_swapped(std::string_view name) {
  std::string swapped;
  while (!name.empty()) {
    const bool is_left = name.starts_with("left");
    const bool is_right = name.starts_with("right");
    swapped += is_left ? "right" : is_right ? "left" : name.substr(0, 1);
    name.remove_prefix(is_left ? 4 : is_right ? 5 : 1);
  }
  return swapped;
}

/// The names that a point's twin may have, the likeliest first.
struct TwinNames {
  explicit TwinNames(const std::string& name) {
    if (std::string swapped = with_side_words_swapped(name); swapped != name) {
      all.push_back(std::move(swapped));
    }
    const auto is_letter = [&](std::size_t at) {
      return at < name.size() && name[at] >= 'a' && name[at] <= 'z';
    };
    std::vector<std::string> by_affix;
    for (std::size_t at = 0; at < name.size(); ++at) {
      const bool starts_word = !is_letter(at - 1);
      const bool ends_word = !is_letter(at + 1);
      if ((name[at] != 'l' && name[at] != 'r') || !(starts_word || ends_word)) continue;
      (starts_word && ends_word ? all : by_affix).emplace_back(name)[at] =
          name[at] == 'l' ? 'r' : 'l';
    }
    has_side = !all.empty();
    all.insert(all.end(), by_affix.begin(), by_affix.end());
  }

  std::vector<std::string> all;
  bool has_side = false;  ///< An l or r at an end of a word is a side only if there is a twin.
};

}  // namespace

std::vector<int> flip_idx_from_names(std::span<const std::string> names) {
  constexpr std::size_t kLongestName = 100;
  TextMap<int> places;
  for (const std::string& name : names) {
    if (name.size() > kLongestName) return {};
    if (!places.emplace(ascii::lower(name), static_cast<int>(places.size())).second) return {};
  }
  std::vector<int> table(names.size());
  bool has_pairs = false;
  for (const auto& [name, place] : places) {
    const TwinNames twins(name);
    const auto twin =
        std::ranges::find_if(twins.all, [&](const auto& each) { return places.contains(each); });
    const bool has_twin = twin != twins.all.end();
    // Numbered points, such as those of a face's outline, may well have sides.
    if (!has_twin && (twins.has_side || name.find_first_of("0123456789") != std::string::npos)) {
      return {};
    }
    table[place] = has_twin ? places.at(*twin) : place;
    has_pairs |= has_twin;
  }
  for (int place = 0; place < std::ssize(table); ++place) {
    if (table[table[place]] != place) return {};
  }
  return has_pairs ? table : std::vector<int>();
}

PoseLayout::PoseLayout(const CocoFile& file) {
  std::map<std::pair<std::string, int>, int> places;  // By name, and by its turn in a category.
  std::set<std::array<int, 2>> joined;
  for (const auto& [id, details] : file.details) {
    if (details.keypoints.empty()) continue;
    std::vector<int>& own = places_[id];
    TextMap<int> turns;
    for (const std::string& name : details.keypoints) {
      const auto [found, is_new] = places.try_emplace({name, turns[name]++}, names.size());
      if (is_new) names.push_back(name);
      own.push_back(found->second);
    }
    // COCO counts them from 1, and some tools from 0.
    const auto has_zero = [](const auto& pair) { return std::min(pair[0], pair[1]) == 0; };
    const std::int64_t first = std::ranges::any_of(details.skeleton, has_zero) ? 0 : 1;
    for (const auto& [from, to] : details.skeleton) {
      if (std::min(from, to) < first || std::max(from, to) - first >= std::ssize(own)) continue;
      const std::array pair = {own[from - first], own[to - first]};
      if (joined.insert(pair).second) skeleton.push_back(pair);
    }
  }
  flip_idx = flip_idx_from_names(names);
  if (names.empty()) {
    const auto posed =
        std::ranges::find_if(file.poses, [](const CocoPose& pose) { return pose.points > 0; });
    if (posed == file.poses.end()) {
      throw DataError(R"(none of its annotations has "keypoints". Leave keypoints=True out.)");
    }
    while (names.size() < posed->points) names.push_back(std::to_string(names.size()));
  }
  in_order_.resize(names.size());
  std::iota(in_order_.begin(), in_order_.end(), 0);
}

const std::vector<int>& PoseLayout::places_of(std::int64_t category) const {
  const auto found = places_.find(category);
  return found != places_.end() ? found->second : in_order_;
}

bool PoseLayout::fits(const CocoFile& file, const CocoAnnotation& annotation) const {
  const CocoPose pose = file.poses[annotation.number];
  if (pose.points == places_of(annotation.category_id).size()) return true;
  const auto first = file.keypoints.begin() + static_cast<std::ptrdiff_t>(pose.first);
  return std::none_of(first, first + static_cast<std::ptrdiff_t>(pose.points),
                      [](const auto& point) { return point[2] > 0; });
}

void PoseLayout::write(const CocoFile& file, const CocoAnnotation& annotation,
                       std::span<float> points) const {
  std::ranges::fill(points, 0);
  const CocoPose pose = file.poses[annotation.number];
  const std::vector<int>& places = places_of(annotation.category_id);
  if (pose.points != places.size()) return;
  for (std::size_t at = 0; at < pose.points; ++at) {
    std::ranges::copy(file.keypoints[pose.first + at], &points[std::size_t{3} * places[at]]);
  }
}

}  // namespace feedline
