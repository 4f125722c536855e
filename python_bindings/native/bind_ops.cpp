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

AnyOp views(const std::vector<std::tuple<std::string, int, Ops>>& named) {
  std::vector<Views::Group> groups;
  groups.reserve(named.size());
  for (const auto& [name, count, ops] : named) groups.push_back({name, count, ops});
  return Views(std::move(groups));
}

}  // namespace

void bind_ops(nb::module_& module) {
  nb::class_<AnyOp>(module, "Op").def("describe", [](const AnyOp& op) { return op->describe(); });
  module.def("decode", [](const std::string& mode, bool orient, bool downscale) -> AnyOp {
    return Decode({mode, orient, downscale});
  });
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
