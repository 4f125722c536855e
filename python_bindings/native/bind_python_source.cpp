// A source and an op that are written in Python.
#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "call_lock.h"
#include "callbacks.h"
#include "feedline/detail/field_names.h"
#include "feedline/detail/waiting.h"
#include "feedline/op.h"
#include "feedline/source.h"
#include "samples.h"

namespace feedline::python {
namespace {

/// Absent for a source or function that is thread-safe.
using OptionalLock = std::optional<CallLock>;

/// Runs `work` under the GIL and `lock`. It should also copy the result, which may lie in a buffer
/// that the next call reuses. That may run out of memory outside any callback.
template <typename Work>
auto in_python(OptionalLock& lock, Work work) {
  const GilHold gil;
  const auto held = lock ? std::unique_lock(*lock) : std::unique_lock<CallLock>();
  try {
    return work();
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_MemoryError)) throw std::bad_alloc();
    throw;
  }
}

class PythonSource final : public NonBlockingSource {
 public:
  /// What is asked once, so that only reads and names need Python.
  struct Metadata {
    std::int64_t size;
    Schema schema;
    std::vector<std::string> classes;
    std::uint64_t fingerprint;
    std::optional<AnySource> base;  // The built-in source that it is a subclass of.
  };

  PythonSource(Metadata metadata, Callback read, Callback name, OptionalLock lock)
      : metadata_(std::move(metadata)),
        read_(std::move(read)),
        name_(std::move(name)),
        lock_(std::move(lock)) {}

  std::int64_t size() const override { return metadata_.size; }
  Schema schema() const override { return metadata_.schema; }
  std::vector<std::string> classes() const override { return metadata_.classes; }
  std::uint64_t fingerprint() const override { return metadata_.fingerprint; }
  std::shared_ptr<const IndexSampler> sampler(bool shuffle) const override {
    return metadata_.base ? (*metadata_.base)->sampler(shuffle) : nullptr;
  }

  SourceTraits traits() const override {
    return {.with_gil = [](const std::function<void()>& reads) {
      const GilHold gil;
      reads();
    }};
  }

  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override {
    const auto is_set = [](const Value& value) { return value.form() != Value::Form::kUnset; };
    if (std::ranges::any_of(sample, is_set)) return ReadStatus::kDone;  // By an earlier try.
    if (!context.may_wait() && !context.holds_gil()) return ReadStatus::kWouldWait;
    const detail::ContextScope scope(context);  // For the sources that it reads itself.
    in_python(lock_, [&] { fill_sample(read_(index), sample); });
    return ReadStatus::kDone;
  }

  std::string name(std::int64_t index) const override {
    return in_python(lock_, [&] { return from_bytes(name_(index)); });
  }

 private:
  Metadata metadata_;
  Callback read_;
  Callback name_;
  mutable OptionalLock lock_;
};

class Map final : public SampleOp {
 public:
  Map(std::string description, Callback learn, Callback apply, OptionalLock lock, int partners)
      : description_(std::move(description)),
        learn_(std::move(learn)),
        apply_(std::move(apply)),
        lock_(std::move(lock)),
        partners_(partners) {}

  std::string describe() const override { return description_; }
  int partners() const override { return partners_; }
  bool takes_gil() const override { return true; }

  Schema output_schema(const Schema& input, Sample* example) const override {
    return in_python(lock_, [&] {
      const nb::object items = example != nullptr ? nb::object(to_python(*example)) : nb::none();
      return to_schema(learn_(to_python(input), items));
    });
  }

  void apply(Sample& input, Sample& output, Rng& rng) const override {
    in_python(lock_, [&] {
      fill_sample(apply_(to_python(input.schema()), to_python(input), to_python(output.schema()),
                         rng.bits()),
                  output);
    });
  }

 private:
  std::string description_;
  Callback learn_;
  Callback apply_;
  mutable OptionalLock lock_;
  int partners_;
};

AnySource python_source(std::int64_t size, nb::handle fields, const std::vector<nb::bytes>& classes,
                        std::uint64_t fingerprint, nb::object read, nb::object name,
                        OptionalLock lock, std::optional<AnySource> base) {
  PythonSource::Metadata metadata = {size, to_schema(fields), {}, fingerprint, std::move(base)};
  for (const nb::bytes& class_name : classes) metadata.classes.push_back(from_bytes(class_name));
  return PythonSource(std::move(metadata), Callback(std::move(read)), Callback(std::move(name)),
                      std::move(lock));
}

}  // namespace

void bind_python_source(nb::module_& module) {
  module.def("annotation_by_name", [](std::string_view name, int holding) {
    const std::optional<Kind> kind =
        detail::annotation_by_name(name, static_cast<detail::Holding>(holding));
    return kind ? std::optional(kind_name(*kind)) : std::nullopt;
  });
  module.def("points_by_name", [](std::string_view name, const Shape& shape) {
    const std::optional<Kind> kind = detail::points_by_name(name, shape);
    return kind ? std::optional(kind_name(*kind)) : std::nullopt;
  });
  module.def("has_points_per_object", [](std::string_view kind, const Shape& shape) {
    return detail::has_points_per_object(Choice<Kind>(kind), shape);
  });
  module.def("is_named_per_box", detail::is_named_per_box);
  nb::class_<CallLock>(module, "CallLock")
      .def(nb::init<>())
      .def("__enter__", &CallLock::lock)
      .def("__exit__", [](CallLock& lock, const nb::args& /*exception*/) { lock.unlock(); })
      .def("try_enter", &CallLock::try_lock)
      .def("forget_other_threads", &CallLock::forget_other_threads);
  module.def("python_source", python_source);
  module.def("map",
             [](std::string description, nb::object learn, nb::object apply, OptionalLock lock,
                int partners) -> AnyOp {
               return Map(std::move(description), Callback(std::move(learn)),
                          Callback(std::move(apply)), std::move(lock), partners);
             });
  module.def("end_callbacks", end_callbacks);
}

}  // namespace feedline::python
