#include "bindings.h"
#include "feedline/ops/decode.h"
#include "feedline/ops/normalize.h"
#include "interpreter.h"

namespace feedline::python {
namespace {

AnyOp normalize(const std::vector<double>& mean, const std::vector<double>& std,
                const std::string& dtype) {
  return with_warnings([&] { return Normalize(mean, std, dtype); });
}

}  // namespace

void bind_ops(nb::module_& module) {
  nb::class_<AnyOp>(module, "Op").def("describe", [](const AnyOp& op) { return op->describe(); });
  module.def("decode", [](const std::string& mode, bool orient, bool downscale) -> AnyOp {
    return Decode({mode, orient, downscale});
  });
  module.def("normalize", normalize);
}

}  // namespace feedline::python
