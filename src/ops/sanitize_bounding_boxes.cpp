#include <cstdint>
#include <vector>

#include "core/text.h"
#include "feedline/ops/boxes.h"
#include "ops/checks.h"

namespace feedline {

SanitizeBoundingBoxes::SanitizeBoundingBoxes(const SanitizeBoundingBoxesOptions& options)
    : options_(options) {
  check_within("SanitizeBoundingBoxes", "min_size", options.min_size, {1, kUnbounded});
  check_within("SanitizeBoundingBoxes", "min_area", options.min_area, {1, kUnbounded});
}

void SanitizeBoundingBoxes::run(Scene& scene, Rng& /*rng*/) const {
  const Size size = scene.size();
  const std::span<const Box> boxes = scene.boxes();
  std::vector<std::uint8_t> keep;
  keep.reserve(boxes.size());
  for (const Box& box : boxes) {
    const float width = box.right - box.left;
    const float height = box.bottom - box.top;
    const bool large = width >= options_.min_size && height >= options_.min_size &&
                       width * height >= options_.min_area;
    const bool inside =
        box.left >= 0 && box.top >= 0 && box.right <= size.width && box.bottom <= size.height;
    keep.push_back(large && inside);
  }
  scene.keep_boxes(keep);
}

std::string SanitizeBoundingBoxes::describe() const {
  return concat("SanitizeBoundingBoxes(min_size=", options_.min_size,
                ", min_area=", options_.min_area, ")");
}

}  // namespace feedline
