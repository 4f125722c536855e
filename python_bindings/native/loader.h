// What the bindings of a Loader and of its iterator share.
#pragma once

#include <chrono>
#include <memory>

#include "callbacks.h"
#include "feedline/loader.h"
#include "interpreter.h"

namespace feedline::python {

class BufferStock;

/// A Python loader's C++ half, whose threads may call Python.
class PyLoader {
 public:
  /// `stock` is empty unless the batches' buffers come from Python.
  PyLoader(std::shared_ptr<Loader> loader, std::weak_ptr<BufferStock> stock)
      : loader_(std::move(loader)), stock_(std::move(stock)) {}
  PyLoader(PyLoader&&) noexcept = default;
  PyLoader& operator=(PyLoader&&) = delete;
  ~PyLoader();

  void close() const;
  bool has_stock() const { return !stock_.expired(); }
  /// Replaces the buffers that our threads have taken from the stock.
  void refill_stock() const;

  Loader& operator*() const { return *loader_; }
  Loader* operator->() const { return loader_.get(); }

 private:
  std::shared_ptr<Loader> loader_;
  std::weak_ptr<BufferStock> stock_;  // The loader owns it.
};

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

void bind_epoch(nb::module_& module);

}  // namespace feedline::python
