// Looking into exceptions that were caught on another thread, and wrapping them.
#pragma once

#include <exception>
#include <string>

#include "feedline/error.h"

namespace feedline {

template <typename Exception>
bool holds(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Exception&) {
    return true;
  } catch (...) {
    return false;
  }
}

/// Whether memory or threads have run out, on the host or a GPU.
bool is_shortage(const std::exception_ptr& thrown);

/// A shortage, an outage or a missing library says nothing about the sample.
bool is_fault_of_sample(const std::exception_ptr& thrown);

/// Rethrows one of those. `named` says which sample was being made.
[[noreturn]] void throw_blameless(const std::exception_ptr& thrown, const DataError& named);

/// What a source or an op threw, as the cause of a DataError.
std::string cause_of(const std::exception_ptr& thrown);

/// `error` with `inner` nested in it, and `advice`, unless that is empty, ending its message.
std::exception_ptr with_advice(const DataError& error, const std::string& advice,
                               const std::exception_ptr& inner);

}  // namespace feedline
