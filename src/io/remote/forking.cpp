#include "io/remote/forking.h"

#include <pthread.h>

namespace feedline {
namespace {

// Were readers preferred, hundreds of them would keep a fork waiting for ever.
constexpr pthread_rwlock_t kOpen = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t gate = kOpen;

}  // namespace

ForkDelay::ForkDelay() {
  [[maybe_unused]] static const int hooked =
      pthread_atfork([] { pthread_rwlock_wrlock(&gate); }, [] { pthread_rwlock_unlock(&gate); },
                     [] { gate = kOpen; });
  pthread_rwlock_rdlock(&gate);
}

ForkDelay::~ForkDelay() {
  pthread_rwlock_unlock(&gate);
}

}  // namespace feedline
