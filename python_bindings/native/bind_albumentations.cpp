// Makes each of Albumentations' ops from the plain values that its Python class has checked.
#include <nanobind/stl/map.h>
#include <nanobind/stl/variant.h>

#include "bindings.h"
#include "feedline/ops/albumentations/geometry.h"
#include "feedline/ops/albumentations/pixels.h"
#include "feedline/ops/albumentations/warps.h"

namespace feedline::python {
namespace {

namespace alb = albumentations;

using Name = const std::string&;
using Length = std::optional<int>;
using Pair = std::array<int, 2>;
using Bounds = std::array<double, 2>;
using Levels = std::array<int, 3>;
/// The bounds for "x" and for "y".
using Axes = std::map<std::string, Bounds>;

alb::Limit to_limit(Bounds bounds) {
  return {bounds[0], bounds[1]};
}

alb::Range to_range(Bounds bounds) {
  return {bounds[0], bounds[1]};
}

alb::AxisRanges to_ranges(const Axes& axes) {
  return {to_range(axes.at("x")), to_range(axes.at("y"))};
}

alb::FillColor to_color(Levels levels) {
  return {levels[0], levels[1], levels[2]};
}

template <typename From, typename Convert>
auto if_given(const std::optional<From>& value, Convert convert)
    -> std::optional<decltype(convert(*value))> {
  if (!value) return {};
  return convert(*value);
}

template <typename Made>
AnyOp by_chance(double p) {
  return Made(p);
}

/// Binds an op whose constructor takes the arguments as the members of its options.
template <typename Made, typename... Members>
AnyOp with_options(Members... members) {
  return Made({members...});
}

template <typename Made>
AnyOp max_size(const std::optional<std::vector<int>>& sides,
               std::optional<std::array<Length, 2>> height_and_width, Name interpolation,
               double p) {
  return Made({sides.value_or(std::vector<int>()),
               height_and_width.value_or(std::array<Length, 2>()), interpolation, p});
}

AnyOp pad_if_needed(Length min_height, Length min_width, Length height_divisor,
                    Length width_divisor, Name position, Name border_mode, Levels fill,
                    int fill_mask, double p) {
  return alb::PadIfNeeded({min_height, min_width, height_divisor, width_divisor, position,
                           border_mode, to_color(fill), fill_mask, p});
}

AnyOp center_crop(int height, int width, bool pads, Name pad_position, Name border_mode,
                  Levels fill, int fill_mask, double p) {
  return alb::CenterCrop(height, width,
                         {pads, pad_position, border_mode, to_color(fill), fill_mask, p});
}

AnyOp rotate(Bounds limit, Name interpolation, Name border_mode, Name rotate_method,
             bool crop_border, Levels fill, int fill_mask, double p) {
  return alb::Rotate({to_limit(limit), interpolation, border_mode, rotate_method, crop_border,
                      to_color(fill), fill_mask, p});
}

AnyOp affine(const Axes& scale, const std::optional<Axes>& translate_percent,
             const std::optional<Axes>& translate_px, Bounds angle, const Axes& shear,
             Name interpolation, bool fit_output, bool keep_ratio, Name rotate_method,
             bool balanced_scale, Name border_mode, Levels fill, int fill_mask, double p) {
  return alb::Affine({to_ranges(scale), if_given(translate_percent, to_ranges),
                      if_given(translate_px, to_ranges), to_range(angle), to_ranges(shear),
                      interpolation, fit_output, keep_ratio, rotate_method, balanced_scale,
                      border_mode, to_color(fill), fill_mask, p});
}

AnyOp shift_scale_rotate(Bounds shift, Bounds scale, Bounds angle, Name interpolation,
                         Name border_mode, std::optional<Bounds> shift_x,
                         std::optional<Bounds> shift_y, Name rotate_method, Levels fill,
                         int fill_mask, double p) {
  return alb::ShiftScaleRotate({to_limit(shift), to_limit(scale), to_limit(angle), interpolation,
                                border_mode, if_given(shift_x, to_limit),
                                if_given(shift_y, to_limit), rotate_method, to_color(fill),
                                fill_mask, p});
}

AnyOp brightness_contrast(Bounds brightness, Bounds contrast, bool by_max, bool safe, double p) {
  return alb::RandomBrightnessContrast({to_limit(brightness), to_limit(contrast), by_max, safe, p});
}

template <typename Made>
AnyOp three_shifts(Bounds first, Bounds second, Bounds third, double p) {
  return Made({to_limit(first), to_limit(second), to_limit(third), p});
}

AnyOp clahe(Bounds clip_limit, Pair tiles, double p) {
  return alb::CLAHE({clip_limit, {tiles[0], tiles[1]}, p});
}

AnyOp coarse_dropout(Pair holes, Bounds height, Bounds width,
                     const std::variant<std::string, Levels>& fill, double p) {
  alb::HoleFill filling;
  if (const auto* name = std::get_if<std::string>(&fill)) {
    filling = alb::HoleFill(*name);
  } else {
    filling.color = to_color(std::get<Levels>(fill));
  }
  return alb::CoarseDropout({holes, height, width, filling, p});
}

}  // namespace

void bind_albumentations(nb::module_& module) {
  module.def("albumentations_longest_max_size", &max_size<alb::LongestMaxSize>);
  module.def("albumentations_smallest_max_size", &max_size<alb::SmallestMaxSize>);
  module.def("albumentations_pad_if_needed", &pad_if_needed);
  module.def("albumentations_center_crop", &center_crop);
  module.def("albumentations_random_rotate90", &by_chance<alb::RandomRotate90>);
  module.def("albumentations_transpose", &by_chance<alb::Transpose>);
  module.def("albumentations_rotate", &rotate);
  module.def("albumentations_affine", &affine);
  module.def("albumentations_shift_scale_rotate", &shift_scale_rotate);

  module.def("albumentations_random_brightness_contrast", &brightness_contrast);
  module.def("albumentations_hue_saturation_value", &three_shifts<alb::HueSaturationValue>);
  module.def("albumentations_rgb_shift", &three_shifts<alb::RGBShift>);
  module.def("albumentations_random_gamma", &with_options<alb::RandomGamma, Bounds, double>);
  module.def("albumentations_clahe", &clahe);
  module.def("albumentations_blur", &with_options<alb::Blur, Pair, double>);
  module.def("albumentations_median_blur", &with_options<alb::MedianBlur, Pair, double>);
  module.def("albumentations_motion_blur",
             &with_options<alb::MotionBlur, Pair, bool, Bounds, Bounds, double>);
  module.def("albumentations_gaussian_blur",
             &with_options<alb::GaussianBlur, Pair, Bounds, double>);
  module.def("albumentations_gauss_noise",
             &with_options<alb::GaussNoise, Bounds, Bounds, bool, double, double>);
  module.def("albumentations_coarse_dropout", &coarse_dropout);
}

}  // namespace feedline::python
