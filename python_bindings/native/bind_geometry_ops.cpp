#include "bindings.h"
#include "feedline/ops/geometry.h"
#include "fill.h"

namespace feedline::python {
namespace {

using Pair = std::array<int, 2>;
using Bounds = std::array<double, 2>;

Size to_size(Pair size) {
  return {size[0], size[1]};
}

AnyOp random_resized_crop(Pair size, Bounds scale, Bounds ratio, const std::string& interpolation,
                          bool antialias) {
  return RandomResizedCrop(to_size(size), {scale, ratio, interpolation, antialias});
}

/// `size` has no side, the short one, or both.
AnyOp resize(const std::vector<int>& size, const std::string& interpolation,
             std::optional<int> max_size, bool antialias) {
  const ResizeOptions options = {interpolation, max_size, antialias};
  if (size.empty()) return Resize(std::nullopt, options);
  return size.size() == 1 ? Resize(size[0], options) : Resize(Size(size[0], size[1]), options);
}

AnyOp random_crop(Pair size, std::array<int, 4> padding, bool pad_if_needed, FillNumbers fill,
                  const std::string& padding_mode) {
  return RandomCrop(to_size(size), {{padding[0], padding[1], padding[2], padding[3]},
                                    pad_if_needed,
                                    to_fill(fill),
                                    padding_mode});
}

}  // namespace

void bind_geometry_ops(nb::module_& module) {
  module.def("random_resized_crop", random_resized_crop);
  module.def("resize", resize);
  module.def("center_crop", [](Pair size) -> AnyOp { return CenterCrop(to_size(size)); });
  module.def("random_crop", random_crop);
  module.def("random_horizontal_flip", [](double p) -> AnyOp { return RandomHorizontalFlip(p); });
  module.def("random_vertical_flip", [](double p) -> AnyOp { return RandomVerticalFlip(p); });
}

}  // namespace feedline::python
