#pragma once

#include "codecs/jpeg/thread_data.h"

namespace feedline {

/// What prepare_thread() does for us, for the libraries that a plan runs.
inline void prepare_thread_for_plans() noexcept {
  jpeg::allocate_thread_data();
}

}  // namespace feedline
