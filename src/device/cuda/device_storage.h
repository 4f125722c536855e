#pragma once

#include <memory>

#include "core/tensors.h"
#include "device/cuda/link.h"

namespace feedline::cuda {

/// Storage for a pooled device buffer. `written` is the event after the buffer's write, and must
/// expire only once it has passed; so a tensor that is kept for long keeps no event.
std::shared_ptr<detail::Storage> device_storage(std::shared_ptr<Link> link, Buffer buffer,
                                                std::weak_ptr<CUevent_st> written);

}  // namespace feedline::cuda
