#include "runtime/failures.h"

#include <stdexcept>

namespace feedline {
namespace {

class AdvisedError : public DataError {
 public:
  AdvisedError(const DataError& error, const std::string& advice)
      : DataError(error), message_(error.what() + (advice.empty() ? "" : "\n" + advice)) {}

  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // Unlike a string, it is copied without throwing.
};

}  // namespace

std::string cause_of(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const DataError& error) {
    return error.cause();
  } catch (const std::bad_alloc&) {
    return "there is not enough memory to process it";
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "the source or an op threw something that is no std::exception";
  }
}

std::exception_ptr with_advice(const DataError& error, const std::string& advice,
                               const std::exception_ptr& inner) {
  try {
    try {
      std::rethrow_exception(inner);
    } catch (...) {
      std::throw_with_nested(AdvisedError(error, advice));
    }
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace feedline
