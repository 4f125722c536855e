// Makes each built-in op from the plain values that its Python class has checked.
#include <nanobind/stl/variant.h>

#include "bindings.h"
#include "feedline/ops.h"
#include "interpreter.h"

namespace feedline::python {
namespace {

using Ops = std::vector<AnyOp>;
using Reals = std::vector<double>;
using Pair = std::array<int, 2>;
using Sides = std::array<int, 4>;
using Bounds = std::array<double, 2>;
using Rgb = std::array<double, 3>;
using Center = std::optional<std::array<double, 2>>;
/// Red, green, blue and the masks' number, as the package's parse_fill() gives them.
using FillNumbers = std::array<int, 4>;

Size to_size(Pair size) {
  return {size[0], size[1]};
}

Padding to_padding(Sides sides) {
  return {sides[0], sides[1], sides[2], sides[3]};
}

Fill to_fill(FillNumbers numbers) {
  return Fill(numbers[0], numbers[1], numbers[2]).with_mask(numbers[3]);
}

/// Binds an op whose constructor takes the arguments as they are.
template <typename Made, typename... Arguments>
AnyOp construct(Arguments... arguments) {
  return Made(arguments...);
}

/// Binds an op whose constructor takes them as the members of its options.
template <typename Made, typename... Members>
AnyOp from_options(Members... members) {
  return Made({members...});
}

AnyOp normalize(const Reals& mean, const Reals& std, const std::string& dtype) {
  return with_warnings([&] { return Normalize(mean, std, dtype); });
}

AnyOp make_decode(const std::string& mode, std::optional<bool> orient, bool downscale,
                  std::optional<double> white, double black, const std::string& dtype,
                  const std::vector<std::tuple<Color, int>>& palette,
                  std::optional<double> mask_threshold,
                  const std::optional<std::string>& mask_channel,
                  const std::optional<std::string>& box_format,
                  std::optional<bool> normalized_boxes,
                  const std::optional<std::vector<int>>& flip_idx) {
  DecodeOptions options = {mode, orient, downscale, white, black, dtype};
  for (const auto& [colour, number] : palette) options.palette[colour] = number;
  options.mask_threshold = mask_threshold;
  if (mask_channel) options.mask_channel.emplace(*mask_channel);
  if (box_format) options.box_format.emplace(*box_format);
  options.normalized_boxes = normalized_boxes;
  options.flip_idx = flip_idx;
  return Decode(options);
}

AnyOp views(const std::vector<std::tuple<std::string, int, Ops>>& named) {
  std::vector<Views::Group> groups;
  groups.reserve(named.size());
  for (const auto& [name, count, ops] : named) groups.push_back({name, count, ops});
  return Views(std::move(groups));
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

AnyOp object_crop(Pair size, double padding, Bounds scale, double shift, Bounds degrees,
                  double rotation_p, const std::string& interpolation, FillNumbers fill) {
  return ObjectCrop(
      to_size(size),
      {padding, scale, shift, {degrees[0], degrees[1]}, rotation_p, interpolation, to_fill(fill)});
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

/// `amount` is a spread, or two bounds.
Jitter to_jitter(const Reals& amount) {
  return amount.size() == 1 ? Jitter(amount[0]) : Jitter(amount.at(0), amount.at(1));
}

AnyOp color_jitter(const Reals& brightness, const Reals& contrast, const Reals& saturation,
                   const Reals& hue) {
  return ColorJitter(
      {to_jitter(brightness), to_jitter(contrast), to_jitter(saturation), to_jitter(hue)});
}

AnyOp gaussian_blur(Pair kernel_size, Bounds sigma) {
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

AnyOp aug_mix(int severity, int mixture_width, int chain_depth, double alpha, bool all_ops,
              const std::string& interpolation, FillNumbers fill) {
  return AugMix(
      {severity, mixture_width, chain_depth, alpha, all_ops, interpolation, to_fill(fill)});
}

AnyOp timm_rand_augment(int num_ops, double magnitude, double magnitude_std, double magnitude_max,
                        double p, const std::string& changes,
                        const std::optional<std::string>& interpolation, FillNumbers fill) {
  return TimmRandAugment(
      {num_ops, magnitude, magnitude_std, magnitude_max, p, changes, interpolation, to_fill(fill)});
}

AnyOp timm_random_erasing(double p, const std::string& mode, Pair count, Bounds scale,
                          Bounds ratio) {
  return TimmRandomErasing(p, {mode, count, scale, ratio});
}

AnyOp random_erasing(double p, Bounds scale, Bounds ratio,
                     const std::variant<std::string, Rgb>& value) {
  const Rgb* numbers = std::get_if<Rgb>(&value);
  return RandomErasing(p, {scale, ratio,
                           numbers != nullptr ? std::make_from_tuple<ErasingValue>(*numbers)
                                              : ErasingValue(std::get<std::string>(value))});
}

AnyOp buckets(const std::vector<Pair>& given, const std::string& interpolation, bool antialias,
              bool random_crop) {
  std::vector<Size> sizes;
  sizes.reserve(given.size());
  for (const auto [height, width] : given) sizes.emplace_back(height, width);
  return Buckets(sizes, {interpolation, antialias, random_crop});
}

std::vector<Pair> bucket_sizes(std::int64_t area, int step, double max_ratio) {
  const Buckets usual = Buckets::for_area(area, step, max_ratio);
  std::vector<Pair> sizes;
  for (const Size size : usual.sizes()) sizes.push_back({size.height, size.width});
  return sizes;
}

AnyOp make_clip(int frames, std::optional<int> step, std::optional<double> fps, bool spread,
                const std::optional<std::string>& times,
                const std::optional<std::variant<std::int64_t, std::string>>& start,
                std::optional<int> clips, bool channels_first, bool audio) {
  ClipOptions options = {step, fps, spread, times.value_or(""), {}, clips, channels_first, audio};
  if (start) std::visit([&](const auto& given) { options.start.emplace(given); }, *start);
  return Clip(frames, options);
}

AnyOp audio_crop(double seconds, const std::variant<double, std::string>& start, bool pad) {
  return AudioCrop(seconds,
                   {std::visit([](const auto& given) { return AudioStart(given); }, start), pad});
}

void bind_audio_ops(nb::module_& module) {
  using Count = std::optional<int>;
  using Real = std::optional<double>;
  using Name = std::string;
  module.def("resample", &construct<Resample, int>);
  module.def("mono", &construct<Mono>);
  module.def("stereo", &construct<Stereo>);
  module.def("audio_crop", audio_crop);
  module.def("gain", &construct<Gain, double, double>);
  module.def("speed_perturb", &construct<SpeedPerturb, Reals>);
  module.def("log_mel", &from_options<LogMel, int, int, Count, Count, double, Real, int, int, bool,
                                      Name, bool, Name, Name, double, Real, double, double, bool>);
  module.def("spec_augment", &from_options<SpecAugment, int, int, int, int, double, bool>);
  module.def("length_buckets", &construct<LengthBuckets, int>);
}

}  // namespace

void bind_ops(nb::module_& module) {
  nb::class_<AnyOp>(module, "Op").def("describe", [](const AnyOp& op) { return op->describe(); });
  module.def("decode", make_decode);
  module.def("decode_as_pillow", []() -> AnyOp {
    return Decode({.orient = false, .reading = detail::Reading::kPillows});
  });
  module.def("clip", make_clip);
  bind_audio_ops(module);
  module.def("normalize", normalize);
  module.def("compose", &construct<Compose, Ops>);
  module.def("random_apply", &construct<RandomApply, Ops, double>);
  module.def("random_choice", &construct<RandomChoice, Ops, Reals>);
  module.def("views", views);

  module.def("random_resized_crop", random_resized_crop);
  module.def("resize", resize);
  module.def("center_crop", [](Pair size) -> AnyOp { return CenterCrop(to_size(size)); });
  module.def("random_crop", random_crop);
  module.def("random_horizontal_flip", &construct<RandomHorizontalFlip, double>);
  module.def("random_vertical_flip", &construct<RandomVerticalFlip, double>);
  module.def("pad", pad);
  module.def("random_zoom_out", random_zoom_out);
  module.def("letterbox", letterbox);
  module.def("pad_to_largest", pad_to_largest);
  module.def("random_resize", random_resize);
  module.def("random_shortest_size", random_shortest_size);
  module.def("scale_jitter", scale_jitter);
  module.def("random_rotation", random_rotation);
  module.def("object_crop", object_crop);
  module.def("random_affine", random_affine);
  module.def("random_perspective", random_perspective);
  module.def("random_iou_crop",
             &from_options<RandomIoUCrop, double, double, double, double, Reals, int>);
  module.def("sanitize_bounding_boxes",
             &from_options<SanitizeBoundingBoxes, double, double, double>);

  using Epoch = std::optional<std::int64_t>;
  module.def("mosaic", [](Pair size, double p, Epoch until_epoch, FillNumbers fill) -> AnyOp {
    return Mosaic(to_size(size), {p, until_epoch, to_fill(fill)});
  });
  module.def("detection_mix_up", &from_options<DetectionMixUp, double, double, Epoch>);
  module.def("copy_paste", &from_options<CopyPaste, double, double, double, Epoch>);

  module.def("color_jitter", color_jitter);
  module.def("random_photometric_distort",
             &from_options<RandomPhotometricDistort, Bounds, Bounds, Bounds, Bounds, double>);
  module.def("hsv_gain", &from_options<HsvGain, double, double, double>);
  module.def("gaussian_blur", gaussian_blur);
  module.def("pillow_gaussian_blur", &from_options<PillowGaussianBlur, Bounds, double>);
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
  module.def("aug_mix", aug_mix);
  module.def("timm_rand_augment", timm_rand_augment);
  module.def("timm_random_erasing", timm_random_erasing);

  module.def("random_erasing", random_erasing);
  module.def("mix_up", &from_options<MixUp, double, std::optional<int>, std::string>);
  module.def("cut_mix", &from_options<CutMix, double, std::optional<int>, std::string>);

  module.def("buckets", buckets);
  module.def("bucket_sizes", bucket_sizes);
}

}  // namespace feedline::python
