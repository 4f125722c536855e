#include "ops/arguments.h"

#include <cmath>
#include <iomanip>

#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

std::string wording(Bounds allowed) {
  const auto [least, most] = allowed;
  if (std::isinf(most)) return concat("at least ", least);
  return concat(std::setprecision(10), "from ", least, " to ", most);
}

}  // namespace

void check_within(std::string_view op, std::string_view name, double value, Bounds allowed) {
  if (value >= allowed[0] && value <= allowed[1]) return;
  throw ConfigError(concat(op, ": ", name, " must be ", wording(allowed), ", not ",
                           std::setprecision(10), value));
}

void check_bounds(std::string_view op, std::string_view name, Bounds bounds, Bounds allowed) {
  if (allowed[0] <= bounds[0] && bounds[0] <= bounds[1] && bounds[1] <= allowed[1]) return;
  throw ConfigError(concat(op, ": ", name, " must be (low, high), in that order and ",
                           wording(allowed), ", not (", join(bounds), ")"));
}

void check_probability(std::string_view op, double p) {
  check_within(op, "p", p, {0, 1});
}

void check_side(std::string_view op, std::string_view name, int side) {
  check_within(op, name, side, {1, kMaxSide});
}

void check_size(std::string_view op, Size size) {
  check_side(op, "size", size.height);
  check_side(op, "size", size.width);
  if (within_pixel_limit(size)) return;
  throw ConfigError(
      concat(op, ": size must be at most ", pixel_limit_text(), ", not ", to_text(size)));
}

void check_fill(std::string_view op, const Fill& fill) {
  for (const int level : fill.levels) check_within(op, "fill", level, {0, 255});
}

void check_warp_filter(std::string_view op, Interpolation interpolation) {
  if (interpolation != Interpolation::kLanczos) return;
  throw ConfigError(concat(op, R"(: interpolation must be "nearest", "bilinear" or "bicubic", )",
                           R"(not "lanczos", which only resizes take)"));
}

std::string describe_filter(Choice<Interpolation> interpolation, bool antialias) {
  return concat("interpolation=\"", interpolation.name(), "\"",
                antialias ? "" : ", antialias=False");
}

std::string describe_fill(const Fill& fill) {
  const auto [red, green, blue] = fill.levels;
  const bool grey = red == green && red == blue;
  const std::string image = grey ? concat(red) : concat("(", join(fill.levels), ")");
  if (fill.mask == (grey ? red : 0)) return "fill=" + image;
  return concat(R"(fill={"image": )", image, R"(, "mask": )", fill.mask, "}");
}

}  // namespace feedline
