#pragma once

#include <cstdlib>
#include <initializer_list>
#include <string>

namespace feedline {

/// The first of these environment variables that is not empty.
inline std::string variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never set any.
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
}

inline std::string variable(const char* name) {
  return variable({name});
}

}  // namespace feedline
