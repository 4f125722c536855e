#pragma once

#include <optional>

#include "bindings.h"
#include "feedline/tensor.h"

namespace feedline::python {

/// A DLPack capsule that shares ownership of the tensor's memory, or of a copy. On a GPU it is safe
/// to use on `stream`; with none, the consumer has taken the ordering upon itself.
/// `to_host` says where a copy goes.
nb::object to_capsule(const Tensor& tensor, std::optional<Stream> stream, bool versioned, bool copy,
                      bool to_host);

}  // namespace feedline::python
