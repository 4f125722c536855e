#include "feedline/ops/normalize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/levels.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

// Far beyond any real use, and near enough that no level becomes infinite or NaN in float32.
constexpr double kLargest = 1e12;

}  // namespace

Normalize::Normalize(PerChannel mean, PerChannel std, Choice<DType> dtype)
    : mean_(std::move(mean.values)), std_(std::move(std.values)), dtype_(dtype) {
  if (!is_level_type(dtype)) {
    throw ConfigError(
        concat(R"(Normalize: dtype must be "float32", "float16" or "bfloat16", not ")",
               dtype.name(), "\""));
  }
  const auto fits = [](std::size_t count) { return count == 1 || count == 3; };
  if (!fits(mean_.size()) || !fits(std_.size())) {
    throw ConfigError(concat("Normalize: mean and std each need 1 or 3 numbers, not ", mean_.size(),
                             " and ", std_.size()));
  }
  const auto is_finite = [](double x) { return std::abs(x) < kLargest; };
  const auto is_divisor = [&](double x) { return is_finite(x) && is_finite(1 / x); };
  if (!std::all_of(mean_.begin(), mean_.end(), is_finite) ||
      !std::all_of(std_.begin(), std_.end(), is_divisor)) {
    throw ConfigError(
        concat("Normalize: mean and std must be finite, and std not zero, but they are (",
               join(mean_), ") and (", join(std_), ")"));
  }
  const auto is_level = [](double x) { return x > 1; };
  if (std::all_of(mean_.begin(), mean_.end(), is_level)) {
    warn(
        concat("Normalize takes mean and std on the scale of 0 to 1, and divides by 255 itself. "
               "The mean (",
               join(mean_), ") looks like one on the scale of 0 to 255."));
  }
}

Conversion Normalize::conversion() const {
  Conversion conversion{.offset = {}, .scale = {}, .dtype = dtype_};
  for (const double mean : mean_) conversion.offset.push_back(static_cast<float>(255 * mean));
  for (const double std : std_) conversion.scale.push_back(static_cast<float>(1 / (255 * std)));
  return conversion;
}

std::string Normalize::describe() const {
  return concat("Normalize(mean=[", join(mean_), "], std=[", join(std_), "], dtype=\"",
                dtype_.name(), "\")");
}

}  // namespace feedline
