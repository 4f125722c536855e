#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

#include "bindings.h"
#include "feedline/check.h"
#include "feedline/limits.h"
#include "interpreter.h"
#include "opening.h"

namespace feedline::python {
namespace {

using HeldCheck = SlowToDestroy<Check>;

nb::tuple report_of(const HeldCheck& check) {
  const CheckReport report = without_gil([&] { return check->report(); });
  nb::list errors;
  for (const DataError& error : report.errors) {
    errors.append(nb::make_tuple(decode(error.what()), decode(error.name()), error.index(),
                                 decode(error.cause())));
  }
  return nb::make_tuple(report.samples, errors, report.bytes, report.formats, report.sizes,
                        report.oriented, report.labels, report.mask_pixels, report.seconds,
                        report.sample_rates);
}

}  // namespace

void bind_codecs(nb::module_& module) {
  nb::class_<HeldCheck>(module, "Check")
      .def("wait_briefly",
           [](const HeldCheck& check) {
             return slowly([&] { return check->wait_for(std::chrono::milliseconds(50)); });
           })
      .def("samples_done", [](const HeldCheck& check) { return check->samples_done(); })
      .def("cancel", [](const HeldCheck& check) { check->cancel(); })
      .def("report", report_of);
  module.def("start_check",
             [](const AnySource& source, std::optional<int> threads, const AnyOp& op) {
               const DecodeOptions& options = dynamic_cast<const Decode&>(*op).options();
               return HeldCheck(without_gil([&] { return Check(source, {threads, options}); }));
             });

  module.def("limits", [] {
    const Limits now = limits();
    return std::tuple(now.max_pixels, now.max_sample_bytes, now.max_jpeg_scans, now.max_json_depth,
                      now.memory_budget);
  });
  module.def("set_limits", [](std::int64_t pixels, std::int64_t sample_bytes, int jpeg_scans,
                              int json_depth, std::int64_t memory_budget) {
    set_limits({pixels, sample_bytes, jpeg_scans, json_depth, memory_budget});
  });
}

}  // namespace feedline::python
