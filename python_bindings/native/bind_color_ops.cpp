#include "bindings.h"
#include "feedline/ops/color.h"
#include "feedline/ops/policies.h"
#include "fill.h"

namespace feedline::python {
namespace {

using Bounds = std::array<double, 2>;
using Amount = std::vector<double>;  // A spread, or two bounds.

Jitter to_jitter(const Amount& amount) {
  return amount.size() == 1 ? Jitter(amount[0]) : Jitter(amount.at(0), amount.at(1));
}

AnyOp color_jitter(const Amount& brightness, const Amount& contrast, const Amount& saturation,
                   const Amount& hue) {
  return ColorJitter(
      {to_jitter(brightness), to_jitter(contrast), to_jitter(saturation), to_jitter(hue)});
}

AnyOp random_photometric_distort(Bounds brightness, Bounds contrast, Bounds saturation, Bounds hue,
                                 double p) {
  return RandomPhotometricDistort({brightness, contrast, saturation, hue, p});
}

AnyOp gaussian_blur(std::array<int, 2> kernel_size, Bounds sigma) {
  return GaussianBlur({kernel_size[0], kernel_size[1]}, sigma);
}

AnyOp rand_augment(int num_ops, int magnitude, int bins, const std::string& interpolation,
                   FillNumbers fill) {
  return RandAugment({num_ops, magnitude, bins, interpolation, to_fill(fill)});
}

AnyOp trivial_augment_wide(int bins, const std::string& interpolation, FillNumbers fill) {
  return TrivialAugmentWide({bins, interpolation, to_fill(fill)});
}

AnyOp auto_augment(const std::string& policy, const std::string& interpolation, FillNumbers fill) {
  return AutoAugment({policy, interpolation, to_fill(fill)});
}

template <typename Made, typename... Arguments>
AnyOp construct(Arguments... arguments) {
  return Made(arguments...);
}

}  // namespace

void bind_color_ops(nb::module_& module) {
  module.def("color_jitter", color_jitter);
  module.def("random_photometric_distort", random_photometric_distort);
  module.def("gaussian_blur", gaussian_blur);
  module.def("grayscale", &construct<Grayscale, int>);
  module.def("random_grayscale", &construct<RandomGrayscale, double>);
  module.def("random_invert", &construct<RandomInvert, double>);
  module.def("random_solarize", &construct<RandomSolarize, double, double>);
  module.def("random_posterize", &construct<RandomPosterize, int, double>);
  module.def("random_equalize", &construct<RandomEqualize, double>);
  module.def("random_autocontrast", &construct<RandomAutocontrast, double>);
  module.def("random_adjust_sharpness", &construct<RandomAdjustSharpness, double, double>);
  module.def("rand_augment", rand_augment);
  module.def("trivial_augment_wide", trivial_augment_wide);
  module.def("auto_augment", auto_augment);
}

}  // namespace feedline::python
