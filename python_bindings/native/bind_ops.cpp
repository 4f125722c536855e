#include "bindings.h"
#include "feedline/ops/compose.h"
#include "feedline/ops/decode.h"
#include "feedline/ops/normalize.h"
#include "feedline/ops/views.h"
#include "interpreter.h"

namespace feedline::python {
namespace {

using Ops = std::vector<AnyOp>;

AnyOp normalize(const std::vector<double>& mean, const std::vector<double>& std,
                const std::string& dtype) {
  return with_warnings([&] { return Normalize(mean, std, dtype); });
}

AnyOp make_decode(const std::string& mode, std::optional<bool> orient, bool downscale,
                  std::optional<double> white, double black, const std::string& dtype,
                  const std::vector<std::tuple<Color, int>>& palette,
                  std::optional<double> mask_threshold,
                  const std::optional<std::string>& mask_channel,
                  const std::optional<std::string>& box_format,
                  std::optional<bool> normalized_boxes) {
  DecodeOptions options = {mode, orient, downscale, white, black, dtype};
  for (const auto& [colour, number] : palette) options.palette[colour] = number;
  options.mask_threshold = mask_threshold;
  if (mask_channel) options.mask_channel.emplace(*mask_channel);
  if (box_format) options.box_format.emplace(*box_format);
  options.normalized_boxes = normalized_boxes;
  return Decode(options);
}

AnyOp views(const std::vector<std::tuple<std::string, int, Ops>>& named) {
  std::vector<Views::Group> groups;
  groups.reserve(named.size());
  for (const auto& [name, count, ops] : named) groups.push_back({name, count, ops});
  return Views(std::move(groups));
}

}  // namespace

void bind_ops(nb::module_& module) {
  nb::class_<AnyOp>(module, "Op").def("describe", [](const AnyOp& op) { return op->describe(); });
  module.def("decode", make_decode);
  module.def("decode_as_pillow", []() -> AnyOp {
    return Decode({.orient = false, .reading = detail::Reading::kPillows});
  });
  module.def("normalize", normalize);
  module.def("compose", [](const Ops& ops) -> AnyOp { return Compose(ops); });
  module.def("random_apply", [](const Ops& ops, double p) -> AnyOp { return RandomApply(ops, p); });
  module.def("random_choice", [](const Ops& ops, const std::vector<double>& p) -> AnyOp {
    return RandomChoice(ops, p);
  });
  module.def("views", views);
}

}  // namespace feedline::python
