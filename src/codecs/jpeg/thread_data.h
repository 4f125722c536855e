#pragma once

namespace feedline::jpeg {

/// Has libjpeg-turbo's thread-local data allocated for this thread, if there is memory for it.
void allocate_thread_data() noexcept;

}  // namespace feedline::jpeg
