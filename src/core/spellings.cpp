// The names of options' values, each list in the order of its enum.
#include <algorithm>
#include <array>
#include <string_view>

#include "core/text.h"
#include "feedline/error.h"
#include "feedline/options.h"
#include "feedline/view.h"

namespace feedline {
namespace {

template <typename... Names>
constexpr auto list(const Names&... names) {
  return std::array{std::string_view(names)...};
}

constexpr auto kDTypes =
    list("bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64",
         "float16", "bfloat16", "float32", "float64", "complex64", "complex128");
constexpr auto kLayouts = list("NCHW", "NHWC", "channels_last");
constexpr auto kInterpolations = list("nearest", "bilinear", "bicubic", "lanczos");
constexpr auto kPaddingModes = list("constant", "edge", "reflect", "symmetric");
constexpr auto kShuffles = list("none", "global", "blocks");
constexpr auto kLastBatches = list("short", "drop", "pad");
constexpr auto kOnErrors = list("raise", "replace");

}  // namespace

std::size_t Spelling::find(std::string_view name) const {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    throw ConfigError(
        concat(option, " must be one of \"", join(names, "\", \""), "\", not \"", name, "\""));
  }
  return found - names.begin();
}

Spelling spelling(DType /*tag*/) {
  return {"dtype", kDTypes};
}
Spelling spelling(Layout /*tag*/) {
  return {"layout", kLayouts};
}
Spelling spelling(Interpolation /*tag*/) {
  return {"interpolation", kInterpolations};
}
Spelling spelling(PaddingMode /*tag*/) {
  return {"padding_mode", kPaddingModes};
}
Spelling spelling(Shuffle::Mode /*tag*/) {
  return {"shuffle, if not a bool,", kShuffles};
}
Spelling spelling(LastBatch /*tag*/) {
  return {"last_batch", kLastBatches};
}
Spelling spelling(OnError /*tag*/) {
  return {"on_error", kOnErrors};
}

}  // namespace feedline
