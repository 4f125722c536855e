// A sampler that is written in Python, and a schedule for batches that PyTorch's workers make.
#include <algorithm>
#include <utility>

#include "feedline/detail/loader_access.h"
#include "sampling.h"

namespace feedline::python {
namespace {

using detail::Schedule;
using detail::StepStream;

/// The leading members of a feedline.SamplerContext.
using ContextTuple =
    std::tuple<std::int64_t, std::int64_t, std::string, int, int, std::uint64_t, std::int64_t>;
/// Indices, keys, validity, and the checkpoint's cursor and state.
using PlanTuple = std::tuple<std::vector<std::int64_t>, std::vector<std::uint64_t>,
                             std::vector<std::uint8_t>, std::int64_t, std::string>;

ContextTuple to_tuple(const SamplerContext& context) {
  return {
      context.samples,    context.batch_size,       std::string(Choice(context.last_batch).name()),
      context.ranks.rank, context.ranks.world_size, context.seed,
      context.epoch};
}

/// One that waits for its batch, as Ctrl-C and SystemExit do not.
struct OrdinarySamplerError : std::exception, SamplerError {
  explicit OrdinarySamplerError(SamplerError error) : SamplerError(std::move(error)) {}
};

/// Calls one of SamplerCalls' callbacks, which give a result, or else a failure.
template <typename Result, typename... Arguments>
Result call_sampler(const Callback& callback, const Arguments&... arguments) {
  const GilHold gil;
  const auto [result, failure] =
      nb::cast<std::tuple<nb::object, nb::object>>(callback(arguments...));
  if constexpr (std::is_same_v<Result, Callback>) {
    if (failure.is_none()) return Callback(result);
  } else {
    if (failure.is_none()) return nb::cast<Result>(result);
  }
  if (PyErr_GivenExceptionMatches(failure.attr("exception")().ptr(), PyExc_Exception) != 0) {
    throw OrdinarySamplerError({share(failure)});
  }
  throw SamplerError{share(failure)};
}

/// It runs on the consumer's thread, since Python's samplers draw from global generators and are
/// changed between epochs.
class PythonSampler final : public Sampler {
 public:
  /// `calls` is a feedline._sampling.sampler.SamplerCalls.
  explicit PythonSampler(nb::handle calls)
      : name_(nb::cast<std::string>(calls.attr("name"))),
        fingerprint_(nb::cast<std::uint64_t>(calls.attr("fingerprint"))),
        is_random_(nb::cast<bool>(calls.attr("is_random"))),
        begin_(calls.attr("begin")),
        count_(calls.attr("count")) {}

  Batches begin(const SamplerContext& context, const Checkpoint& from) const override {
    const auto next = call_sampler<Callback>(begin_, to_tuple(context), from.cursor, from.state);
    return [next]() -> std::optional<BatchPlan> {
      auto drawn = call_sampler<std::optional<PlanTuple>>(next);
      if (!drawn) return std::nullopt;
      auto& [indices, keys, valid, cursor, state] = *drawn;
      return BatchPlan{
          std::move(indices), std::move(keys), std::move(valid), {}, {cursor, std::move(state)}};
    };
  }

  std::optional<std::int64_t> batch_count(const SamplerContext& context) const override {
    return call_sampler<std::optional<std::int64_t>>(count_, to_tuple(context));
  }

  std::string name() const override { return name_; }
  std::uint64_t fingerprint() const override { return fingerprint_; }
  bool is_random() const override { return is_random_; }
  bool runs_on_consumer() const override { return true; }

 private:
  std::string name_;
  std::uint64_t fingerprint_;
  bool is_random_;
  Callback begin_;
  Callback count_;
};

/// The first row, the samples taken, and each row's key; or None.
nb::object deal_step(const ContextTuple& given, std::int64_t cursor, std::int64_t left) {
  const auto& [samples, batch_size, last_batch, rank, world_size, seed, epoch] = given;
  const SamplerContext context = {
      samples, batch_size, Choice<LastBatch>(last_batch), {rank, world_size}, seed, epoch};
  const std::optional<Deal> own = deal(context, left);
  if (!own) return nb::none();
  std::vector<std::uint64_t> keys(own->rows);
  for (std::int64_t row = 0; row < own->rows; ++row) {
    keys[row] = row_key(context, cursor + own->first + row);
  }
  return nb::make_tuple(own->first, own->taken, keys);
}

std::vector<std::uint64_t> derive_keys(std::uint64_t key, std::size_t count) {
  std::vector<std::uint64_t> keys(count);
  for (std::size_t row = 0; row < count; ++row) keys[row] = derive_key(key, row);
  return keys;
}

void bind_schedule(nb::module_& module) {
  nb::class_<detail::Position>(module, "Position")
      .def_ro("epoch", &detail::Position::epoch)
      .def_prop_ro("cursor", [](const detail::Position& at) { return at.checkpoint.cursor; })
      .def_ro("finished", &detail::Position::finished);
  nb::class_<StepStream>(module, "StepStream").def("next", [](StepStream& stream) -> nb::object {
    const std::optional<detail::Step> step = stream.next();
    if (!step) return nb::none();
    return nb::make_tuple(step->plan.indices, step->plan.keys, step->plan.valid, step->after);
  });
  nb::class_<Schedule> type(module, "Schedule");
  bind_schedule_queries(type, std::identity());
  type.def("set_epoch", &Schedule::pin)
      .def("take_seed", &Schedule::take_seed)
      .def("restore", [](Schedule& self,
                         std::string_view json) { self.restore(LoaderState::from_json(json)); })
      .def("seed", [](const Schedule& self) { return self.context().seed; })
      .def("position", &Schedule::to_save)
      .def("upcoming", &Schedule::upcoming)
      .def("upcoming_steps",
           [](const Schedule& self) {
             self.require_common_seed();
             return self.stream(self.upcoming());
           })
      .def("epoch_steps", [](const Schedule& self) { return self.stream({}); })
      .def("begin_pass", &Schedule::begin_pass)
      .def("finish_pass", &Schedule::finish_pass)
      .def("advance",
           [](Schedule& self, detail::Position after) { self.advance(std::move(after)); })
      .def("close", [](const Schedule& /*self*/) {});
  module.def("schedule", [](std::int64_t samples, const nb::dict& given, const RankOptions& ranks) {
    const LoaderOptions options = order_options(given, ranks);
    return Schedule(options.sampler, samples, 0, options, nb::cast<std::uint64_t>(given["seed"]));
  });
}

}  // namespace

void SamplerError::raise() const {
  const nb::object exception = nb::handle(failure.get()).attr("exception")();
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

LoaderOptions order_options(const nb::dict& given, const RankOptions& ranks) {
  LoaderOptions options = {.batch_size = nb::cast<std::int64_t>(given["batch_size"]),
                           .shuffle = nb::cast<std::string>(given["shuffle"]),
                           .last_batch = nb::cast<std::string>(given["last_batch"])};
  if (nb::cast<bool>(given["is_seed_given"])) options.seed = nb::cast<std::uint64_t>(given["seed"]);
  const auto weights = nb::cast<nb::bytes>(given["weights"]);
  options.weights.resize(weights.size() / sizeof(double));
  std::copy_n(weights.c_str(), weights.size(), reinterpret_cast<char*>(options.weights.data()));
  std::tie(options.rank, options.world_size, options.distributed) = ranks;
  if (!given["sampler"].is_none()) {
    options.sampler = std::make_shared<PythonSampler>(given["sampler"]);
  }
  return options;
}

void bind_sampling(nb::module_& module) {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const SamplerError& error) {
      error.raise();
    }
  });
  bind_schedule(module);
  module.def("deal", deal_step);
  module.def("derive_key", derive_key);
  module.def("derive_keys", derive_keys);
  module.def("set_process_group", detail::LoaderAccess::set_process_group);
  module.def("launcher_ranks", []() -> std::optional<std::tuple<int, int>> {
    return detail::LoaderAccess::launcher_ranks();
  });
}

}  // namespace feedline::python
