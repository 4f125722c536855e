#include "ops/describe.h"

#include "core/text.h"

namespace feedline {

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

std::string describe_list(const std::vector<AnyOp>& ops) {
  std::vector<std::string> names;
  names.reserve(ops.size());
  for (const AnyOp& op : ops) names.push_back(op->describe());
  return concat("[", join(names), "]");
}

}  // namespace feedline
