#include <algorithm>

#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/error.h"
#include "feedline/ops/geometry.h"
#include "ops/checks.h"
#include "ops/describe.h"
#include "ops/moves.h"

namespace feedline {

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

}  // namespace feedline
