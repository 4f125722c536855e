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

/// Reads a leading "~/" as a shell does, since none has seen a path in a program or a Dockerfile.
inline std::string expand_home(const std::string& path) {
  const std::string home = path.starts_with("~/") ? variable("HOME") : "";
  return home.empty() ? path : home + path.substr(1);
}

}  // namespace feedline
