#include "bindings.h"
#include "feedline/limits.h"

namespace feedline::python {

void bind_codecs(nb::module_& module) {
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
