// What the bindings of a Loader and of a Feed share.
#pragma once

#include <future>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "callbacks.h"
#include "feedline/detail/hooks.h"
#include "feedline/loader.h"
#include "interpreter.h"

namespace feedline::python {

/// A Python object's C++ half, whose threads may call Python.
template <typename T>
class Running {
 public:
  /// Calls `make` without the GIL.
  template <typename Make>
  static Running start(Make make) {
    return with_warnings(
        [&] { return Running(without_gil([&] { return std::make_shared<T>(make()); })); });
  }

  Running(Running&&) noexcept = default;
  Running& operator=(Running&&) = delete;
  ~Running() {
    if (value_) stop_threads([value = std::move(value_)] {}, Patience::kBrief);
  }

  void close() const {
    // The closing may run on a thread of its own, and outlast this call.
    const auto closed = std::make_shared<std::promise<std::vector<std::string>>>();
    std::future<std::vector<std::string>> warnings = closed->get_future();
    auto stop = [value = value_, closed] {
      value->close();
      closed->set_value(take_warnings());
    };
    stop_threads(std::move(stop), Patience::kUntilCtrlC);
    if (warnings.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      issue_warnings(warnings.get());
    }
  }

  T& operator*() const { return *value_; }
  T* operator->() const { return value_.get(); }

 private:
  explicit Running(std::shared_ptr<T> value) : value_(std::move(value)) {}

  std::shared_ptr<T> value_;
};

/// The options that a Loader and a Feed share, from what engine_options() gives in Python.
LoaderOptions to_options(std::int64_t batch_size, const nb::dict& engine);

nb::dict to_dict(const LoaderStats& stats);

inline detail::ReadGuard read_guard(bool source_takes_gil) {
  if (!source_takes_gil) return {};
  return [](const std::function<void()>& reads) {
    const GilHold gil;
    reads();
  };
}

/// Waits until `wait_for` is true with the GIL held, so that no Python thread can undo that before
/// the caller takes its batch. A wait with the GIL held would never end if a worker needed it.
template <typename WaitFor>
void wait_for_batch(WaitFor wait_for) {
  release_dropped();
  while (true) {
    wait_interruptibly(wait_for);
    issue_warnings();  // Before the batch is taken, so that one raised as an error loses none.
    if (wait_for(std::chrono::nanoseconds(0))) return;
  }
}

/// Adds the methods that both have.
template <typename T>
void bind_running(nb::class_<Running<T>>& type) {
  type.def("stats", [](const Running<T>& self) { return to_dict(self->stats()); })
      .def("explain", [](const Running<T>& self) { return self->explain(); })
      .def("devices",
           [](const Running<T>& self) {
             std::vector<std::string> names;
             for (const Device device : self->devices()) names.push_back(device.name());
             return names;
           })
      .def("close", &Running<T>::close);
}

using PyLoader = Running<Loader>;

void bind_epoch(nb::module_& module);
void bind_feed(nb::module_& module);

}  // namespace feedline::python
