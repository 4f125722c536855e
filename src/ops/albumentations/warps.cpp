// OpenCV's filter reads the border as it reads the image, and the warp kernel knows no border. So
// each op pads the image first, which joins the pass before it, and warps the result.
#include "feedline/ops/albumentations/warps.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/sample_limits.h"
#include "feedline/error.h"
#include "ops/albumentations/common.h"
#include "ops/arguments.h"
#include "ops/moves.h"

namespace feedline::albumentations {
namespace {

constexpr Bounds kAnyAngle = {-1e6, 1e6};

double radians(double degrees) {
  return degrees * (std::numbers::pi / 180);
}

/// One row of an affine map: where a place goes along one axis.
struct AxisMap {
  double per_x, per_y, offset;

  double operator()(double x, double y) const { return per_x * x + per_y * y + offset; }

  /// The least and the greatest that it makes of a rectangle at the origin.
  Bounds extent(Size size) const {
    const double across = per_x * size.width;
    const double down = per_y * size.height;
    return {std::min(across, 0.0) + std::min(down, 0.0) + offset,
            std::max(across, 0.0) + std::max(down, 0.0) + offset};
  }
};

struct AffineMap {
  AxisMap x, y;

  AffineMap inverse() const {
    const double determinant = x.per_x * y.per_y - x.per_y * y.per_x;
    AffineMap back = {{y.per_y / determinant, -x.per_y / determinant, 0},
                      {-y.per_x / determinant, x.per_x / determinant, 0}};
    back.x.offset = -back.x(x.offset, y.offset);
    back.y.offset = -back.y(x.offset, y.offset);
    return back;
  }
};

/// Pairs are (x, y).
struct AffineDraw {
  double angle = 0;
  std::array<double, 2> scale = {1, 1};
  std::array<double, 2> shear = {};
  std::array<double, 2> shift = {};

  bool changes_nothing() const {
    const std::array<double, 2> zero = {};
    return std::fmod(angle, 360) == 0 && scale == std::array{1.0, 1.0} && shear == zero &&
           shift == zero;
  }

  /// Where each place of the input goes.
  AffineMap map(double middle_x, double middle_y) const {
    const double turn = radians(angle - 360 * std::floor(angle / 360));
    const double cos = std::cos(turn);
    const double sin = std::sin(turn);
    const double across = -std::tan(radians(shear[0]));
    const double down = -std::tan(radians(shear[1]));
    AffineMap forward = {{(cos - across * sin) * scale[0], (sin + across * cos) * scale[1], 0},
                         {(down * cos - sin) * scale[0], (down * sin + cos) * scale[1], 0}};
    forward.x.offset = middle_x + shift[0] - forward.x(middle_x, middle_y);
    forward.y.offset = middle_y + shift[1] - forward.y(middle_x, middle_y);
    return forward;
  }
};

/// The image and as much border as the result shows.
Rect window_with_border(Size image, const AffineMap& to_input, Size result, PaddingMode mode) {
  // Further out, the warp's own fill is the same as a constant border.
  if (mode == PaddingMode::kConstant) return {-1, -1, image.height + 2, image.width + 2};
  const auto span = [&](const AxisMap& axis, int side) {
    const auto [least, most] = axis.extent(result);
    return Bounds{std::min(0.0, std::floor(least) - 1),
                  std::max<double>(side, std::ceil(most) + 1)};
  };
  const auto [top, bottom] = span(to_input.y, image.height);
  const auto [left, right] = span(to_input.x, image.width);
  const Size size = whole_size("a warp's border", bottom - top, right - left);
  check_pixel_limit(size);
  return {static_cast<int>(top), static_cast<int>(left), size.height, size.width};
}

/// The bounds of what becomes of the ellipse within `box`, cut to the result.
Box moved_ellipse(const Box& box, const AffineMap& forward, Size result) {
  const double half_width = (double{box.right} - box.left) / 2;
  const double half_height = (double{box.bottom} - box.top) / 2;
  const bool has_area = half_width > 0 && half_height > 0;
  const auto span = [&](const AxisMap& axis, int side) {
    const double middle = axis(box.left + half_width, box.top + half_height);
    const double across = axis.per_x * half_width;
    const double down = axis.per_y * half_height;
    // std::hypot() would make a wheel need glibc 2.35.
    const double reach = has_area ? std::sqrt(across * across + down * down) : 0;
    return std::array{static_cast<float>(std::clamp<double>(middle - reach, 0, side)),
                      static_cast<float>(std::clamp<double>(middle + reach, 0, side))};
  };
  const auto [left, right] = span(forward.x, result.width);
  const auto [top, bottom] = span(forward.y, result.height);
  return {left, top, right, bottom};
}

/// Warps the scene, and keeps the part `kept` of the plane.
template <typename Options>
void warp_scene(Scene& scene, const AffineDraw& drawn, Rect kept, const Options& options) {
  const Size size = scene.size();
  AffineMap forward = drawn.map(size.width / 2.0, size.height / 2.0);
  forward.x.offset -= kept.left;
  forward.y.offset -= kept.top;
  const AffineMap back = forward.inverse();
  if (!std::isfinite(back.x.offset + back.y.offset)) {
    throw DataError("the two shears flatten the image to a line. Keep them below 45 degrees");
  }

  std::vector<Box> ellipses;
  if (options.rotate_method == RotateMethod::kEllipse) {
    for (const Box& box : scene.boxes()) {
      ellipses.push_back(moved_ellipse(box, forward, kept.size()));
    }
  }
  const Fill fill = to_fill(options.fill, options.fill_mask);
  const Rect window = window_with_border(size, back, kept.size(), options.border_mode);
  scene.apply(padded_view(window, fill, options.border_mode));
  const Matrix to_input = {back.x.per_x,
                           back.x.per_y,
                           back.x.offset - window.left,
                           back.y.per_x,
                           back.y.per_y,
                           back.y.offset - window.top,
                           0,
                           0,
                           1};
  scene.apply(Warp{to_input, kept.size(), options.interpolation, color_of(fill), fill.mask});
  std::ranges::copy(ellipses, scene.boxes().begin());
}

/// The largest upright rectangle within an image that was turned about its middle.
Rect inner_rectangle(Size image, double degrees) {
  const double sin = std::abs(std::sin(radians(degrees)));
  const double cos = std::abs(std::cos(radians(degrees)));
  const auto [shorter, longer] = std::minmax(image.height, image.width);
  double width = 0;
  double height = 0;
  if (shorter <= 2 * sin * cos * longer || std::abs(sin - cos) < 1e-10) {
    // Only two corners touch the image's edge, on its long sides.
    width = shorter / 2.0 / sin;
    height = shorter / 2.0 / cos;
    if (image.width < image.height) std::swap(width, height);
  } else {
    width = (image.width * cos - image.height * sin) / (cos * cos - sin * sin);
    height = (image.height * cos - image.width * sin) / (cos * cos - sin * sin);
  }
  const auto edge = [](int side, double from_middle) {
    return static_cast<int>(std::clamp<double>(side / 2.0 + from_middle, 0, side));
  };
  const int top = edge(image.height, -height / 2);
  const int left = edge(image.width, -width / 2);
  return {top, left, std::max(1, edge(image.height, height / 2) - top),
          std::max(1, edge(image.width, width / 2) - left)};
}

/// The part of the plane that holds the whole warped image. Albumentations measures it with
/// pixels' centres at whole numbers, and adds a pixel.
Rect outer_rectangle(Size image, const AffineDraw& drawn) {
  const AffineMap forward = drawn.map(image.width / 2.0 - 0.5, image.height / 2.0 - 0.5);
  const auto [left, right] = forward.x.extent(image);
  const auto [top, bottom] = forward.y.extent(image);
  const Size size = whole_size("Affine", std::ceil(bottom) - std::floor(top) + 1,
                               std::ceil(right) - std::floor(left) + 1);
  return {static_cast<int>(std::floor(top)), static_cast<int>(std::floor(left)), size.height,
          size.width};
}

double draw_scale(Bounds bounds, bool balanced, Rng& rng) {
  if (!balanced) return draw(bounds, rng);
  const auto [low, high] = bounds;
  const bool shrinks = low < 1 && (high <= 1 || rng.chance(0.5));
  return shrinks ? rng.uniform(low, 1) : rng.uniform(1, high);
}

void run_affine(Scene& scene, const AffineOptions& options, Rng& rng) {
  const Size size = scene.size();
  AffineDraw drawn;
  if (const auto& shares = options.translate_percent) {
    drawn.shift = {std::trunc(draw(shares->x.bounds, rng) * size.width),
                   std::trunc(draw(shares->y.bounds, rng) * size.height)};
  } else if (const auto& pixels = options.translate_px) {
    const auto whole = [&](Bounds bounds) {
      return static_cast<double>(
          rng.integer(static_cast<std::int64_t>(bounds[0]), static_cast<std::int64_t>(bounds[1])));
    };
    drawn.shift = {whole(pixels->x.bounds), whole(pixels->y.bounds)};
  }
  drawn.shear = {draw(options.shear.x.bounds, rng), draw(options.shear.y.bounds, rng)};
  drawn.scale = {draw_scale(options.scale.x.bounds, options.balanced_scale, rng),
                 draw_scale(options.scale.y.bounds, options.balanced_scale, rng)};
  if (options.keep_ratio) drawn.scale[1] = drawn.scale[0];
  drawn.angle = draw(options.rotate.bounds, rng);

  if (options.fit_output) drawn.shift = {};  // The result would only move with it.
  if (drawn.changes_nothing()) return;
  warp_scene(scene, drawn,
             options.fit_output ? outer_rectangle(size, drawn) : View::whole(size).window, options);
}

template <typename Options>
void check_warp(const char* op, const Options& options) {
  check_fill(op, to_fill(options.fill));
  const Interpolation interpolation = options.interpolation;
  if (interpolation == Interpolation::kNearest || interpolation == Interpolation::kBilinear) return;
  throw ConfigError(concat(op, R"(: interpolation must be "nearest" or "bilinear", not ")",
                           options.interpolation.name(), "\", which would differ from OpenCV's"));
}

template <typename Options>
std::string describe_warp(const Options& options) {
  return concat(
      describe_filter(options.interpolation), ", ",
      describe_border(options.border_mode, options.fill, options.fill_mask),
      options.rotate_method == RotateMethod::kEllipse ? ", rotate_method=\"ellipse\"" : "");
}

std::string axes_text(const AxisRanges& ranges) {
  if (ranges.x.bounds == ranges.y.bounds) return pair_text(ranges.x.bounds);
  return concat("{\"x\": ", pair_text(ranges.x.bounds), ", \"y\": ", pair_text(ranges.y.bounds),
                "}");
}

AffineOptions as_affine(const ShiftScaleRotateOptions& options) {
  const auto range = [](Limit limit, double around = 0) {
    return Range(around + limit.bounds[0], around + limit.bounds[1]);
  };
  const Range scale = range(options.scale_limit, 1);
  return {
      .scale = {scale, scale},
      .translate_percent = AxisRanges(range(options.shift_limit_x.value_or(options.shift_limit)),
                                      range(options.shift_limit_y.value_or(options.shift_limit))),
      .rotate = range(options.rotate_limit),
      .interpolation = options.interpolation,
      .rotate_method = options.rotate_method,
      .border_mode = options.border_mode,
      .fill = options.fill,
      .fill_mask = options.fill_mask};
}

}  // namespace

Spelling spelling(RotateMethod /*tag*/) {
  static constexpr std::array<std::string_view, 2> kNames = {"largest_box", "ellipse"};
  return {"rotate_method", kNames};
}

Rotate::Rotate(const RotateOptions& options)
    : AlbumentationsOp("Rotate", options.p), options_(options) {
  check_bounds(name(), "limit", options.limit.bounds, kAnyAngle);
  check_warp(name(), options);
}

void Rotate::change(Scene& scene, Rng& rng) const {
  const AffineDraw drawn = {.angle = draw(options_.limit.bounds, rng)};
  if (drawn.changes_nothing()) return;
  const Size size = scene.size();
  warp_scene(scene, drawn,
             options_.crop_border ? inner_rectangle(size, drawn.angle) : View::whole(size).window,
             options_);
}

std::optional<Size> Rotate::changed_size(std::optional<Size> input) const {
  return options_.crop_border ? std::nullopt : input;
}

std::string Rotate::arguments() const {
  return concat(pair_text(options_.limit.bounds), ", ", describe_warp(options_),
                options_.crop_border ? ", crop_border=True" : "");
}

Affine::Affine(const AffineOptions& options)
    : AlbumentationsOp("Affine", options.p), options_(options) {
  const auto check = [&](const char* argument, const AxisRanges& ranges, Bounds allowed) {
    check_bounds(name(), argument, ranges.x.bounds, allowed);
    check_bounds(name(), argument, ranges.y.bounds, allowed);
  };
  check("scale", options.scale, {1 / kLargestScale, kLargestScale});
  check("translate_percent", options.translate_percent.value_or(0), {-100, 100});
  check("translate_px", options.translate_px.value_or(0), {-kMaxSide, kMaxSide});
  check_bounds(name(), "rotate", options.rotate.bounds, kAnyAngle);
  check("shear", options.shear, {-89.999, 89.999});
  check_warp(name(), options);
  if (options.translate_percent && options.translate_px) {
    throw ConfigError("Affine: set translate_percent or translate_px, and not both");
  }
  if (options.keep_ratio && options.scale.x.bounds != options.scale.y.bounds) {
    throw ConfigError(concat("Affine: keep_ratio needs one range of scale for both axes, not ",
                             axes_text(options.scale)));
  }
}

bool Affine::may_mirror() const {
  const Bounds x = options_.shear.x.bounds;
  const Bounds y = options_.shear.y.bounds;
  return x[1] + y[1] > 90 || x[0] + y[0] < -90;
}

void Affine::change(Scene& scene, Rng& rng) const {
  run_affine(scene, options_, rng);
}

std::optional<Size> Affine::changed_size(std::optional<Size> input) const {
  return options_.fit_output ? std::nullopt : input;
}

std::string Affine::arguments() const {
  const auto shift = [](const char* argument, const std::optional<AxisRanges>& ranges) {
    return ranges ? concat(", ", argument, "=", axes_text(*ranges)) : "";
  };
  return concat(
      "scale=", axes_text(options_.scale), shift("translate_percent", options_.translate_percent),
      shift("translate_px", options_.translate_px), ", rotate=", pair_text(options_.rotate.bounds),
      ", shear=", axes_text(options_.shear), ", ", describe_warp(options_),
      options_.fit_output ? ", fit_output=True" : "",
      options_.keep_ratio ? ", keep_ratio=True" : "",
      options_.balanced_scale ? ", balanced_scale=True" : "");
}

ShiftScaleRotate::ShiftScaleRotate(const ShiftScaleRotateOptions& options)
    : AlbumentationsOp("ShiftScaleRotate", options.p),
      options_(options),
      affine_(as_affine(options)) {
  check_bounds(name(), "shift_limit", options.shift_limit.bounds, {-1, 1});
  check_bounds(name(), "shift_limit_x", affine_.translate_percent->x.bounds, {-1, 1});
  check_bounds(name(), "shift_limit_y", affine_.translate_percent->y.bounds, {-1, 1});
  check_bounds(name(), "scale_limit", options.scale_limit.bounds,
               {1 / kLargestScale - 1, kLargestScale});
  check_bounds(name(), "rotate_limit", options.rotate_limit.bounds, kAnyAngle);
  check_warp(name(), options);
}

void ShiftScaleRotate::change(Scene& scene, Rng& rng) const {
  run_affine(scene, affine_, rng);
}

std::string ShiftScaleRotate::arguments() const {
  const auto shift = [](const char* axis, const std::optional<Limit>& limit) {
    return limit ? concat(", shift_limit_", axis, "=", pair_text(limit->bounds)) : "";
  };
  return concat(
      "shift_limit=", pair_text(options_.shift_limit.bounds), shift("x", options_.shift_limit_x),
      shift("y", options_.shift_limit_y), ", scale_limit=", pair_text(options_.scale_limit.bounds),
      ", rotate_limit=", pair_text(options_.rotate_limit.bounds), ", ", describe_warp(options_));
}

}  // namespace feedline::albumentations
