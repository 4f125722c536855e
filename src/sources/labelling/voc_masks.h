// A file of Pascal VOC's SegmentationObject, whose pixels number the XML file's objects from 1.
#pragma once

#include <cstddef>
#include <span>

#include "feedline/sources/coco.h"

namespace feedline {

/// Sets the sample's `masks` or `mask`, once it has its boxes and labels. The outlines that VOC
/// marks with 255 stay 255 in a semantic mask, and belong to no instance. Throws DataError if the
/// file does not fit the image or the boxes.
void write_voc_masks(std::span<const std::byte> file, Size size, CocoMasks masks, Sample& sample);

}  // namespace feedline
