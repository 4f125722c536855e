// An eraser makes one patch, so the op is a choice among lists of erasers.
#include <utility>

#include "core/text.h"
#include "feedline/ops/mixing.h"
#include "feedline/ops/timm.h"
#include "ops/arguments.h"

namespace feedline {
namespace {

/// Gives another eraser's patch a standard normal value in each channel.
class RandomColorErasing final : public EraseOp {
 public:
  explicit RandomColorErasing(RandomErasing eraser) : eraser_(std::move(eraser)) {}

  std::optional<Patch> patch(Size image, Rng& rng) const override {
    std::optional<Patch> drawn = eraser_.patch(image, rng);
    if (!drawn) return drawn;
    for (float& value : drawn->value) value = static_cast<float>(rng.normal());
    return drawn;
  }

 private:
  RandomErasing eraser_;
};

AnyOp one_eraser_of(int count, const TimmRandomErasingOptions& options) {
  RandomErasingOptions shared = {{options.scale[0] / count, options.scale[1] / count},
                                 options.ratio};
  if (options.mode == ErasingMode::kPixel) shared.value = "random";
  const RandomErasing eraser(1, shared);
  if (options.mode == ErasingMode::kRand) return RandomColorErasing(eraser);
  return eraser;
}

}  // namespace

Spelling spelling(ErasingMode /*tag*/) {
  static constexpr std::array<std::string_view, 3> kNames = {"const", "rand", "pixel"};
  return {"mode", kNames};
}

TimmRandomErasing::TimmRandomErasing(double p, const TimmRandomErasingOptions& options)
    : p_(p), options_(options), alternatives_(1) {
  constexpr std::string_view kName = "TimmRandomErasing";
  constexpr int kMostPatches = 32;
  const auto [fewest, most] = options.count;
  check_probability(kName, p);
  check_bounds(kName, "count", {static_cast<double>(fewest), static_cast<double>(most)},
               {1, kMostPatches});
  check_bounds(kName, "scale", options.scale, {0, 1});
  check_bounds(kName, "ratio", options.ratio, kAspectRatios);
  for (int count = fewest; count <= most; ++count) {
    alternatives_.emplace_back(count, one_eraser_of(count, options));
  }
}

std::size_t TimmRandomErasing::choose(Rng& rng) const {
  return rng.chance(p_) ? rng.integer(1, std::ssize(alternatives_) - 1) : 0;
}

std::string TimmRandomErasing::describe() const {
  return concat("TimmRandomErasing(p=", p_, ", mode=\"", options_.mode.name(), "\", count=(",
                join(options_.count), "), scale=(", join(options_.scale), "), ratio=(",
                join(options_.ratio), "))");
}

}  // namespace feedline
