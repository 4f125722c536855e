#include "core/failures.h"

#include <stdexcept>

#include "core/shared_library.h"
#include "core/text.h"

namespace feedline {
namespace {

std::string name_sample(const std::string& name, std::int64_t index) {
  if (index < 0) return name.empty() ? "" : name + ": ";
  return name.empty() ? concat("sample ", index, ": ") : concat(name, " (sample ", index, "): ");
}

class AdvisedError : public DataError {
 public:
  AdvisedError(const DataError& error, const std::string& advice)
      : DataError(error), message_(error.what() + (advice.empty() ? "" : "\n" + advice)) {}

  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // Unlike a string, it is copied without throwing.
};

}  // namespace

DataError::DataError(const std::string& cause) : DataError("", -1, cause) {}

DataError::DataError(const std::string& name, std::int64_t index, const std::string& cause)
    : Error(name_sample(name, index) + cause),
      details_(std::make_shared<Details>(Details{name, index, cause})) {}

bool is_shortage(const std::exception_ptr& thrown) {
  return holds<DeviceError>(thrown) || holds<std::bad_alloc>(thrown);
}

bool is_fault_of_sample(const std::exception_ptr& thrown) {
  return !is_shortage(thrown) && !holds<StorageError>(thrown) && !holds<MissingLibrary>(thrown);
}

void throw_blameless(const std::exception_ptr& thrown, const DataError& named) {
  if (holds<DeviceError>(thrown)) std::rethrow_exception(thrown);
  if (holds<MissingLibrary>(thrown)) throw MissingLibrary(named.what());
  if (holds<StorageError>(thrown)) throw StorageError(named.name(), named.index(), named.cause());
  throw DeviceError(std::string(named.what()) +
                    ". Free some, or lower threads, batch_size, prefetch or cache.");
}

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
