#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>

#include "callbacks.h"
#include "feedline/detail/schedule.h"
#include "interpreter.h"

namespace feedline::python {

/// What a sampler in Python raised. No sample is to blame, so the consumer gets it as it is.
struct SamplerError {
  Reference failure;  ///< A feedline._callbacks.callback.Failure.

  /// Makes it Python's current exception.
  void raise() const;
};

using RankOptions = std::tuple<std::optional<int>, std::optional<int>, std::optional<bool>>;

/// The options that decide the order, from a dict of all of them.
LoaderOptions order_options(const nb::dict& given, const RankOptions& ranks);

/// Adds the methods that only look at a schedule, which `of` finds from the object.
template <typename T, typename ScheduleOf>
void bind_schedule_queries(nb::class_<T>& type, ScheduleOf of) {
  type.def("size",
           [of](const T& self) {
             return without_gil(
                 [schedule = detail::Schedule(of(self))] { return schedule.batch_count(); });
           })
      .def("next_epoch", [of](const T& self) { return of(self).upcoming().epoch; })
      .def("save", [of](const T& self) { return of(self).save().to_json(); })
      .def("sharding", [of](const T& self) {
        const detail::Schedule& schedule = of(self);
        const SamplerContext context = schedule.context();
        return std::tuple(context.ranks.rank, context.ranks.world_size, context.samples,
                          context.batch_size, schedule.sampler()->is_random());
      });
}

}  // namespace feedline::python
