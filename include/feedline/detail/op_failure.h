// Lets code inside an op fail it from a place that cannot throw, such as a destructor.
#pragma once

#include "feedline/error.h"

namespace feedline::detail {

/// Why the op that runs on this thread has failed, as a string literal; else null.
inline thread_local const char* op_failure = nullptr;

/// Calls `op`, and throws DataError if that set op_failure.
template <typename Call>
void run_op(const Call& op) {
  op_failure = nullptr;
  op();
  if (op_failure != nullptr) throw DataError(op_failure);
}

}  // namespace feedline::detail
