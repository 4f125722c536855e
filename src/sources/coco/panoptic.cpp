#include "sources/coco/panoptic.h"

#include <algorithm>
#include <map>

#include "core/text.h"
#include "feedline/detail/segment_ids.h"
#include "feedline/error.h"

namespace feedline {

std::vector<std::vector<Run>> find_segments(std::span<const std::byte> picture, Size size,
                                            std::span<const CocoAnnotation* const> segments,
                                            bool allows_strays) {
  std::map<std::uint32_t, std::size_t> positions;
  for (const CocoAnnotation* segment : segments) {
    if (positions.emplace(segment->number, positions.size()).second) continue;
    throw DataError(concat("two of its segments have the id ", segment->number));
  }
  const std::vector<std::uint32_t> ids = detail::read_segment_ids(picture, size);
  std::vector<std::vector<Run>> runs(segments.size());
  for (auto begin = ids.begin(), end = begin; begin != ids.end(); begin = end) {
    const std::uint32_t id = *begin;
    end = std::find_if(begin, ids.end(), [&](std::uint32_t other) { return other != id; });
    if (const auto found = positions.find(id); found != positions.end()) {
      runs[found->second].push_back({begin - ids.begin(), end - ids.begin()});
    } else if (id != 0 && !allows_strays) {
      throw DataError(concat("it has the id ", id,
                             R"(, which "segments_info" lacks. To leave such )",
                             "pixels unlabelled, pass skip_incomplete=True"));
    }
  }
  return runs;
}

}  // namespace feedline
