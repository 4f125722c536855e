#include "feedline/ops/decode.h"

#include <array>
#include <string_view>
#include <vector>

#include "core/text.h"

namespace feedline {

Spelling spelling(ColorMode /*tag*/) {
  static constexpr std::array<std::string_view, 2> kNames = {"rgb", "gray"};
  return {"mode", kNames};
}

std::string Decode::describe() const {
  std::vector<std::string_view> arguments;
  if (options_.mode == ColorMode::kGray) arguments.emplace_back("mode=\"gray\"");
  if (!options_.orient) arguments.emplace_back("orient=False");
  if (options_.downscale) arguments.emplace_back("downscale=True");
  if (options_.reading == detail::Reading::kPillows) arguments = {"as Pillow does"};
  return concat("Decode(", join(arguments), ")");
}

}  // namespace feedline
