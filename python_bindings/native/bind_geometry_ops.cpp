#include "bindings.h"
#include "feedline/ops/boxes.h"
#include "feedline/ops/geometry.h"
#include "feedline/ops/padding.h"
#include "feedline/ops/random_resize.h"
#include "feedline/ops/warps.h"
#include "fill.h"

namespace feedline::python {
namespace {

using Pair = std::array<int, 2>;
using Sides = std::array<int, 4>;
using Bounds = std::array<double, 2>;
using Center = std::optional<std::array<double, 2>>;

Size to_size(Pair size) {
  return {size[0], size[1]};
}

Padding to_padding(Sides sides) {
  return {sides[0], sides[1], sides[2], sides[3]};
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

AnyOp random_crop(Pair size, Sides padding, bool pad_if_needed, FillNumbers fill,
                  const std::string& padding_mode) {
  return RandomCrop(to_size(size),
                    {to_padding(padding), pad_if_needed, to_fill(fill), padding_mode});
}

AnyOp pad(Sides padding, FillNumbers fill, const std::string& padding_mode) {
  return Pad(to_padding(padding), {to_fill(fill), padding_mode});
}

AnyOp random_zoom_out(FillNumbers fill, Bounds side_range, double p) {
  return RandomZoomOut({to_fill(fill), side_range, p});
}

AnyOp letterbox(Pair size, const std::string& interpolation, FillNumbers fill, bool antialias,
                bool scale_up, bool center) {
  return Letterbox(to_size(size), {interpolation, to_fill(fill), antialias, scale_up, center});
}

AnyOp pad_to_largest(int multiple, FillNumbers fill) {
  return PadToLargest({multiple, to_fill(fill)});
}

AnyOp random_resize(int min_size, int max_size, const std::string& interpolation, bool antialias) {
  return RandomResize(min_size, max_size, {interpolation, antialias});
}

AnyOp random_shortest_size(const std::vector<int>& min_size, std::optional<int> max_size,
                           const std::string& interpolation, bool antialias) {
  return RandomShortestSize(min_size, {max_size, interpolation, antialias});
}

AnyOp scale_jitter(Pair target_size, Bounds scale_range, const std::string& interpolation,
                   bool antialias) {
  return ScaleJitter({target_size[0], target_size[1]}, {scale_range, interpolation, antialias});
}

AnyOp random_rotation(Bounds degrees, const std::string& interpolation, bool expand, Center center,
                      FillNumbers fill) {
  return RandomRotation({degrees[0], degrees[1]}, {interpolation, expand, center, to_fill(fill)});
}

AnyOp random_affine(Bounds degrees, std::array<double, 2> translate, Bounds scale,
                    std::array<double, 4> shear, const std::string& interpolation, FillNumbers fill,
                    Center center) {
  const Shear shears(shear[0], shear[1], shear[2], shear[3]);
  return RandomAffine({degrees[0], degrees[1]},
                      {translate, scale, shears, interpolation, to_fill(fill), center});
}

AnyOp random_perspective(double distortion_scale, double p, const std::string& interpolation,
                         FillNumbers fill) {
  return RandomPerspective({distortion_scale, p, interpolation, to_fill(fill)});
}

AnyOp random_iou_crop(double min_scale, double max_scale, double min_aspect_ratio,
                      double max_aspect_ratio, const std::vector<double>& sampler_options,
                      int trials) {
  return RandomIoUCrop(
      {min_scale, max_scale, min_aspect_ratio, max_aspect_ratio, sampler_options, trials});
}

AnyOp sanitize_bounding_boxes(double min_size, double min_area) {
  return SanitizeBoundingBoxes({min_size, min_area});
}

}  // namespace

void bind_geometry_ops(nb::module_& module) {
  module.def("random_resized_crop", random_resized_crop);
  module.def("resize", resize);
  module.def("center_crop", [](Pair size) -> AnyOp { return CenterCrop(to_size(size)); });
  module.def("random_crop", random_crop);
  module.def("random_horizontal_flip", [](double p) -> AnyOp { return RandomHorizontalFlip(p); });
  module.def("random_vertical_flip", [](double p) -> AnyOp { return RandomVerticalFlip(p); });
  module.def("pad", pad);
  module.def("random_zoom_out", random_zoom_out);
  module.def("letterbox", letterbox);
  module.def("pad_to_largest", pad_to_largest);
  module.def("random_resize", random_resize);
  module.def("random_shortest_size", random_shortest_size);
  module.def("scale_jitter", scale_jitter);
  module.def("random_rotation", random_rotation);
  module.def("random_affine", random_affine);
  module.def("random_perspective", random_perspective);
  module.def("random_iou_crop", random_iou_crop);
  module.def("sanitize_bounding_boxes", sanitize_bounding_boxes);
}

}  // namespace feedline::python
