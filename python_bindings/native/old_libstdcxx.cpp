// GCC 12 gave condition_variable::wait a new symbol version, and it is all that the module would
// need of GLIBCXX_3.4.30. With a copy of its own, which exports.map keeps private, the module also
// loads on GCC 11's libstdc++, as Red Hat 9, Amazon Linux 2023 and Anaconda have it.
#include <pthread.h>

#include <condition_variable>
#include <mutex>

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE >= 12
void std::condition_variable::wait(std::unique_lock<std::mutex>& lock) {
  pthread_cond_wait(native_handle(), lock.mutex()->native_handle());
}
#endif
