// The pictures of a panoptic file, in which each segment has a colour of its own.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sources/coco/coco_file.h"

namespace feedline {

/// The pixels of each of `segments`, numbered row by row. Throws DataError for a picture that is
/// not of `size`; and for an id other than 0 that no segment has, unless `allows_strays`.
std::vector<std::vector<Run>> find_segments(std::span<const std::byte> picture, Size size,
                                            std::span<const CocoAnnotation* const> segments,
                                            bool allows_strays);

}  // namespace feedline
