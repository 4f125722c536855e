#include <nanobind/stl/variant.h>

#include "bindings.h"
#include "feedline/ops/mixing.h"

namespace feedline::python {
namespace {

using Bounds = std::array<double, 2>;
using Numbers = std::array<double, 3>;

AnyOp random_erasing(double p, Bounds scale, Bounds ratio,
                     const std::variant<std::string, Numbers>& value) {
  const Numbers* numbers = std::get_if<Numbers>(&value);
  return RandomErasing(p, {scale, ratio,
                           numbers != nullptr ? std::make_from_tuple<ErasingValue>(*numbers)
                                              : ErasingValue(std::get<std::string>(value))});
}

template <typename Mixer>
AnyOp mixer(double alpha, std::optional<int> num_classes, const std::string& label_field) {
  return Mixer({alpha, num_classes, label_field});
}

}  // namespace

void bind_mixing_ops(nb::module_& module) {
  module.def("random_erasing", random_erasing);
  module.def("mix_up", mixer<MixUp>);
  module.def("cut_mix", mixer<CutMix>);
}

}  // namespace feedline::python
