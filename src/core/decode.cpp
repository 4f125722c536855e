#include "feedline/ops/decode.h"

#include <array>
#include <cmath>
#include <string_view>
#include <vector>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {

Spelling spelling(ColorMode /*tag*/) {
  static constexpr std::array<std::string_view, 2> kNames = {"rgb", "gray"};
  return {"mode", kNames};
}

Spelling spelling(MaskChannel /*tag*/) {
  static constexpr std::array<std::string_view, 4> kNames = {"red", "green", "blue", "alpha"};
  return {"mask_channel", kNames};
}

Spelling spelling(BoxFormat /*tag*/) {
  static constexpr std::array<std::string_view, 3> kNames = {"xyxy", "xywh", "cxcywh"};
  return {"box_format", kNames};
}

Decode::Decode(const DecodeOptions& options) : options_(options) {
  const double span = options.white.value_or(1) - options.black;
  if (!std::isfinite(span) || span <= 0 || (!options.white && options.black != 0)) {
    throw ConfigError("Decode's white must be a finite number above black, and black needs white");
  }
  if (options.dtype != DType::kUInt8 && options.dtype != DType::kUInt16 &&
      options.dtype != DType::kFloat32) {
    throw ConfigError(concat(R"(Decode's dtype must be "uint8", "uint16" or "float32", not ")",
                             options.dtype.name(), '"'));
  }
  if (!options.palette.empty() && (options.mask_threshold || options.mask_channel)) {
    throw ConfigError(
        "a palette reads whole colours, so it takes no mask_threshold or mask_channel");
  }
  if (!std::isfinite(options.mask_threshold.value_or(0))) {
    throw ConfigError("Decode's mask_threshold must be a finite number");
  }
}

std::string Decode::describe() const {
  if (options_.reading == detail::Reading::kPillows) return "Decode(as Pillow does)";
  std::vector<std::string> arguments;
  const auto add = [&](const auto&... parts) { arguments.push_back(concat(parts...)); };
  const auto word = [](bool flag) { return flag ? "True" : "False"; };
  if (options_.mode == ColorMode::kGray) add("mode=\"gray\"");
  if (options_.orient) add("orient=", word(*options_.orient));
  if (options_.downscale) add("downscale=True");
  if (options_.white) add("white=", *options_.white);
  if (options_.black != 0) add("black=", options_.black);
  if (options_.dtype != DType::kUInt8) add("dtype=\"", options_.dtype.name(), '"');
  if (!options_.palette.empty()) add("palette of ", options_.palette.size(), " colours");
  if (options_.mask_threshold) add("mask_threshold=", *options_.mask_threshold);
  if (options_.mask_channel) add("mask_channel=\"", options_.mask_channel->name(), '"');
  if (options_.box_format) add("box_format=\"", options_.box_format->name(), '"');
  if (options_.normalized_boxes) add("normalized_boxes=", word(*options_.normalized_boxes));
  if (const auto& table = options_.flip_idx) {
    add("flip_idx=", to_text(Shape(table->begin(), table->end())));
  }
  return concat("Decode(", join(arguments), ")");
}

}  // namespace feedline
