#include "ops/albumentations/common.h"

#include "ops/arguments.h"

namespace feedline {

detail::AlbumentationsOp::AlbumentationsOp(const char* name, double p) : name_(name), p_(p) {
  check_probability(name, p);
}

void detail::AlbumentationsOp::run(Scene& scene, Rng& rng) const {
  if (rng.chance(p_)) change(scene, rng);
}

std::optional<Size> detail::AlbumentationsOp::output_size(std::optional<Size> input) const {
  if (p_ == 0) return input;
  const std::optional<Size> changed = changed_size(input);
  return p_ == 1 || changed == input ? changed : std::nullopt;
}

std::string detail::AlbumentationsOp::describe() const {
  const std::string others = arguments();
  return concat("albumentations.", name_, "(", others, others.empty() ? "" : ", ", "p=", p_, ")");
}

std::string albumentations::color_text(FillColor color) {
  const auto [red, green, blue] = color.levels;
  return red == green && red == blue ? concat(red) : concat("(", join(color.levels), ")");
}

std::string albumentations::describe_border(Choice<PaddingMode> mode, FillColor fill,
                                            int fill_mask) {
  std::string text = concat("border_mode=\"", mode.name(), "\"");
  if (mode != PaddingMode::kConstant) return text;
  return concat(text, ", fill=", color_text(fill), ", fill_mask=", fill_mask);
}

}  // namespace feedline
