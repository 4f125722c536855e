// The ops that crop, resize and flip.
#include "feedline/ops/geometry.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/error.h"
#include "feedline/ops/random_resize.h"
#include "ops/arguments.h"
#include "ops/moves.h"

namespace feedline {
namespace {

constexpr int kTries = 10;

/// Negative for a side that is padded, which leaves the odd pixel at the far end.
int centred_start(int side, int crop) {
  if (crop > side) return (side - crop) / 2;
  return static_cast<int>(round_half_even((side - crop) / 2.0));
}

/// Counted from the unpadded image's edge.
int draw_start(int padded_side, int before, int crop, Rng& rng) {
  // torchvision adds what is missing to both ends.
  const int missing = std::max(0, crop - padded_side);
  return static_cast<int>(rng.integer(0, padded_side + 2 * missing - crop)) - before - missing;
}

const char* name_of(bool horizontal) {
  return horizontal ? "RandomHorizontalFlip" : "RandomVerticalFlip";
}

}  // namespace

RandomResizedCrop::RandomResizedCrop(Size size, const RandomResizedCropOptions& options)
    : size_(size), options_(options) {
  check_size("RandomResizedCrop", size);
  check_bounds("RandomResizedCrop", "scale", options.scale, {0, kLargestScale});
  check_bounds("RandomResizedCrop", "ratio", options.ratio, kAspectRatios);
}

View RandomResizedCrop::view(Size input, Rng& rng) const {
  return {.window = draw_window(input, rng),
          .size = size_,
          .filter = {options_.interpolation, options_.antialias}};
}

Rect RandomResizedCrop::draw_window(Size input, Rng& rng) const {
  const double area = static_cast<double>(input.height) * input.width;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const double crop_area = area * draw(options_.scale, rng);
    const double ratio = draw_ratio(options_.ratio, rng);
    const double width = round_half_even(std::sqrt(crop_area * ratio));
    const double height = round_half_even(std::sqrt(crop_area / ratio));
    if (width >= 1 && width <= input.width && height >= 1 && height <= input.height) {
      return draw_place({static_cast<int>(height), static_cast<int>(width)}, input, rng);
    }
  }

  // The largest central crop of an allowed ratio.
  const auto [least_ratio, most_ratio] = options_.ratio;
  Size size = input;
  const double ratio = static_cast<double>(input.width) / input.height;
  if (ratio < least_ratio) {
    size.height = std::max(1, static_cast<int>(round_half_even(input.width / least_ratio)));
  } else if (ratio > most_ratio) {
    size.width = std::max(1, static_cast<int>(round_half_even(input.height * most_ratio)));
  }
  return {(input.height - size.height) / 2, (input.width - size.width) / 2, size.height,
          size.width};
}

std::string RandomResizedCrop::describe() const {
  return concat("RandomResizedCrop(", to_text(size_), ", scale=(", join(options_.scale),
                "), ratio=(", join(options_.ratio), "), ",
                describe_filter(options_.interpolation, options_.antialias), ")");
}

Resize::Resize(int short_side, const ResizeOptions& options)
    : short_side_(short_side), options_(options) {
  check_size("Resize", short_side);
  if (options.max_size && *options.max_size <= short_side) {
    throw ConfigError(concat("Resize: max_size must be greater than size, ", short_side, ", not ",
                             *options.max_size));
  }
}

Resize::Resize(std::nullopt_t /*no_size*/, const ResizeOptions& options) : options_(options) {
  if (options.max_size.value_or(0) < 1) {
    throw ConfigError("Resize: without a size, max_size must be a positive number");
  }
}

Resize::Resize(Size size, const ResizeOptions& options) : size_(size), options_(options) {
  check_size("Resize", size);
  if (options.max_size) {
    throw ConfigError("Resize: max_size goes with a single number as size, not (height, width)");
  }
}

View Resize::view(Size input, Rng& /*rng*/) const {
  return resized_view(input, resized(input), {options_.interpolation, options_.antialias});
}

std::optional<Size> Resize::output_size(std::optional<Size> input) const {
  return input ? resized(*input) : size_;
}

Size Resize::resized(Size input) const {
  if (size_) return *size_;
  std::int64_t shorter = std::min(input.height, input.width);
  std::int64_t longer = std::max(input.height, input.width);
  if (short_side_) {
    longer = *short_side_ * longer / shorter;
    shorter = *short_side_;
  }
  if (options_.max_size && (!short_side_ || longer > *options_.max_size)) {
    shorter = std::max<std::int64_t>(1, *options_.max_size * shorter / longer);
    longer = *options_.max_size;
  }
  if (longer > kMaxSide) {
    throw DataError(concat("Resize would make its long side ", longer, " pixels. Set max_size"));
  }
  const Size upright(static_cast<int>(longer), static_cast<int>(shorter));
  return input.width <= input.height ? upright : Size(upright.width, upright.height);
}

std::string Resize::describe() const {
  std::string size = "None";
  if (size_) size = to_text(*size_);
  if (short_side_) size = concat(*short_side_);
  return concat("Resize(", size, ", ", describe_filter(options_.interpolation, options_.antialias),
                options_.max_size ? concat(", max_size=", *options_.max_size) : "", ")");
}

CenterCrop::CenterCrop(Size size) : size_(size) {
  check_size("CenterCrop", size);
}

View CenterCrop::view(Size input, Rng& /*rng*/) const {
  return View::crop({centred_start(input.height, size_.height),
                     centred_start(input.width, size_.width), size_.height, size_.width});
}

std::string CenterCrop::describe() const {
  return concat("CenterCrop(", to_text(size_), ")");
}

RandomCrop::RandomCrop(Size size, const RandomCropOptions& options)
    : size_(size), options_(options) {
  check_size("RandomCrop", size);
  for (const int side : sides_of(options.padding)) {
    check_within("RandomCrop", "padding", side, {0, kMaxSide});
  }
  check_fill("RandomCrop", options.fill);
}

View RandomCrop::view(Size input, Rng& rng) const {
  const Padding& padding = options_.padding;
  const Size padded(input.height + padding.top + padding.bottom,
                    input.width + padding.left + padding.right);
  if (!options_.pad_if_needed && (padded.height < size_.height || padded.width < size_.width)) {
    throw DataError(concat("RandomCrop needs ", to_text(size_),
                           " as (height, width), and with its padding this image has ",
                           to_text(padded), ". Pass pad_if_needed=True, or resize first"));
  }
  const int top = draw_start(padded.height, padding.top, size_.height, rng);
  const int left = draw_start(padded.width, padding.left, size_.width, rng);
  return padded_view({top, left, size_.height, size_.width}, options_.fill, options_.padding_mode);
}

std::string RandomCrop::describe() const {
  return concat("RandomCrop(", to_text(size_), ", padding=(", join(sides_of(options_.padding)), ")",
                options_.pad_if_needed ? ", pad_if_needed=True" : "", ", ",
                describe_fill(options_.fill), ", padding_mode=\"", options_.padding_mode.name(),
                "\")");
}

detail::RandomFlip::RandomFlip(bool horizontal, double p) : horizontal_(horizontal), p_(p) {
  check_probability(name_of(horizontal), p);
}

View detail::RandomFlip::view(Size input, Rng& rng) const {
  View view = View::whole(input);
  (horizontal_ ? view.flip_horizontal : view.flip_vertical) = rng.chance(p_);
  return view;
}

std::string detail::RandomFlip::describe() const {
  return concat(name_of(horizontal_), "(p=", p_, ")");
}

RandomResize::RandomResize(int min_size, int max_size, const RandomResizeOptions& options)
    : min_size_(min_size), max_size_(max_size), options_(options) {
  check_side("RandomResize", "min_size", min_size);
  if (max_size <= min_size) {
    throw ConfigError(concat("RandomResize: max_size, which is never drawn, must be greater than ",
                             "min_size, ", min_size, ", not ", max_size));
  }
}

View RandomResize::view(Size input, Rng& rng) const {
  const auto side = static_cast<double>(rng.integer(min_size_, max_size_ - 1));
  const int shorter = std::min(input.height, input.width);
  const Size size =
      whole_size("RandomResize", side * input.height / shorter, side * input.width / shorter);
  return resized_view(input, size, {options_.interpolation, options_.antialias});
}

std::string RandomResize::describe() const {
  return concat("RandomResize(", min_size_, ", ", max_size_, ", ",
                describe_filter(options_.interpolation, options_.antialias), ")");
}

RandomShortestSize::RandomShortestSize(std::vector<int> min_size,
                                       const RandomShortestSizeOptions& options)
    : short_sides_(std::move(min_size)), options_(options) {
  if (short_sides_.empty()) throw ConfigError("RandomShortestSize: min_size must not be empty");
  for (const int side : short_sides_) check_side("RandomShortestSize", "min_size", side);
  if (options.max_size) check_side("RandomShortestSize", "max_size", *options.max_size);
}

View RandomShortestSize::view(Size input, Rng& rng) const {
  const auto [shorter, longer] = std::minmax(input.height, input.width);
  const double side = short_sides_[rng.integer(0, std::ssize(short_sides_) - 1)];
  double ratio = side / shorter;
  if (options_.max_size) ratio = std::min(ratio, static_cast<double>(*options_.max_size) / longer);
  const Size size = whole_size("RandomShortestSize", input.height * ratio, input.width * ratio);
  return resized_view(input, size, {options_.interpolation, options_.antialias});
}

std::string RandomShortestSize::describe() const {
  return concat("RandomShortestSize([", join(short_sides_), "], ",
                options_.max_size ? concat("max_size=", *options_.max_size, ", ") : "",
                describe_filter(options_.interpolation, options_.antialias), ")");
}

ScaleJitter::ScaleJitter(WidthHeight target_size, const ScaleJitterOptions& options)
    : target_(target_size), options_(options) {
  check_side("ScaleJitter", "target_size", target_size.width);
  check_side("ScaleJitter", "target_size", target_size.height);
  check_bounds("ScaleJitter", "scale_range", options.scale_range, {0, kLargestScale});
}

View ScaleJitter::view(Size input, Rng& rng) const {
  const double fit = std::min(static_cast<double>(target_.height) / input.height,
                              static_cast<double>(target_.width) / input.width);
  const double scale = draw(options_.scale_range, rng);
  // In float, like torchvision, so that a side which should be whole falls the same way.
  const float ratio = static_cast<float>(fit) * static_cast<float>(scale);
  const Size size = whole_size("ScaleJitter", input.height * ratio, input.width * ratio);
  return resized_view(input, size, {options_.interpolation, options_.antialias});
}

std::string ScaleJitter::describe() const {
  return concat("ScaleJitter((", target_.width, ", ", target_.height, "), scale_range=(",
                join(options_.scale_range), "), ",
                describe_filter(options_.interpolation, options_.antialias), ")");
}

}  // namespace feedline
