#pragma once

#include <memory>

#include "bindings.h"

namespace feedline::python {

/// Keeps `object` alive for C++. The last copy may go on any thread and at any time, and never
/// waits for the GIL: without it, the object is left for the main thread to release.
std::shared_ptr<const void> keep_alive(nb::object object);

}  // namespace feedline::python
